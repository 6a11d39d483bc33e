"""Frozen pretrained models that turn texts and images into vectors. Their own code is never run."""

import importlib.util
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..files import digest, read_json
from ..tables.image_files import ValueRange, read_image

Content = Literal["texts", "images"]
DEFAULTS: dict[Content, str] = {
    "texts": "sentence-transformers/all-MiniLM-L6-v2",
    "images": "timm/resnet18.a1_in1k",
}
Encode = Callable[[Sequence[str]], Any]

_REQUIRED_MODULES = ("sentence_transformers", "timm", "torchvision")
# Settings, vocabularies and weights. Neither code nor pickles, which can hold code.
_DOWNLOADED_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", "*_*/model.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_SAFE_LOADING = {"trust_remote_code": False, "local_files_only": True}
_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
_IMAGE_SIDE = 256
# Raise it when items are decoded, prompted or pooled in a new way, so that they are encoded again.
_REVISION = 2
# The E5 models were trained with a prefix on every text, and their files do not say so.
_E5 = re.compile(r"(^|[^a-z0-9])e5-(small|base|large)(?!.*instruct)", re.IGNORECASE)
_E5_PREFIX = "query: "
_FIRST_IDEOGRAPH = "\u2e80"


class NoEncoder(Exception):
    """The encoder cannot be used. The message says why."""


@dataclass(frozen=True)
class Encoder:
    """A pretrained model whose files are in `folder`. It is loaded when it first encodes."""

    name: str
    folder: Path
    value_range: ValueRange = (0.0, 1.0)  # of images with over 8 bits

    @classmethod
    def fetched(cls, name: str, say: Callable[[str], None]) -> "Encoder":
        """Find the model in a local folder or the Hugging Face cache, or else download it.

        `say` is called with a notice before a download starts.
        """
        missing = [module for module in _REQUIRED_MODULES if not importlib.util.find_spec(module)]
        if missing:
            raise NoEncoder(
                f"it needs {', '.join(missing)}. Install the [embed] extra: "
                '`pip install ".[embed]"` in a clone of learning-capacity'
            )
        folder = Path(name).expanduser()
        if not folder.is_dir():
            folder = _cached_or_downloaded(name, say)
        if not _has_weights(folder):
            raise NoEncoder(f"{name} has no config.json, or no weights in the safetensors format")
        if _names_foreign_code(folder):
            raise NoEncoder(f"{name} needs code of its own, which is never run")
        if not _has_input_files(folder):  # transformers would make an empty tokenizer
            raise NoEncoder(f"{name} has no tokenizer, and no processor for images")
        return cls(name, folder)

    @property
    def content(self) -> Content:
        """What the model encodes."""
        return "images" if _takes_images(self.folder) else "texts"

    @property
    def identity(self) -> str:
        """A digest that changes when the model's files do, or the way that we use them."""
        files = sorted(path for path in self.folder.rglob("*") if path.is_file())
        stamps = [
            [str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns] for path in files
        ]
        return digest([_REVISION, self._prefix, list(self.value_range), stamps])

    @property
    def _prefix(self) -> str | None:
        origin = _settings(self.folder, "config.json").get("_name_or_path", "")
        is_e5 = _E5.search(Path(self.name).name) or _E5.search(origin)
        return _E5_PREFIX if is_e5 else None

    def shares_unread_and_cut(self, texts: Sequence[str]) -> tuple[float, float]:
        """Return the shares of the texts that are mostly unknown to it, and that are too long."""
        from tokenizers import Tokenizer

        path = self.folder / "tokenizer.json"
        if path.exists():  # which spares a run with stored vectors the import of transformers
            tokenizer = Tokenizer.from_file(str(path))
        else:
            from transformers import AutoTokenizer

            tokenizer = AutoTokenizer.from_pretrained(
                self.folder, **_SAFE_LOADING
            ).backend_tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        encodings = [tokenizer.encode(text) for text in texts]
        limit = _most_tokens(self.folder)
        unread = [_is_unread(text, tokens) for text, tokens in zip(texts, encodings, strict=True)]
        return float(np.mean(unread)), float(np.mean([len(tokens) > limit for tokens in encodings]))

    def encode(self, items: Sequence[str]) -> np.ndarray:
        """Return a vector of length 1 for each text, or for each path of an image."""
        try:
            vectors = np.asarray(self._model(items), dtype=np.float32).reshape(len(items), -1)
        except Exception as error:  # each kind of model fails in its own way
            reason = str(error).strip().partition("\n")[0]
            raise NoEncoder(f"{self.name} cannot encode these {self.content}: {reason}") from error
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / np.maximum(lengths, 1e-30)

    @cached_property
    def _model(self) -> Encode:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        if self.content == "texts":
            return _load_text_model(self.folder, self._prefix)
        return _load_image_model(self.folder, self.value_range)


def _load_text_model(folder: Path, prefix: str | None) -> Encode:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(
        str(folder), model_kwargs={"use_safetensors": True}, **_SAFE_LOADING
    )
    model.float()  # a CPU is slow in half precision
    return lambda texts: model.encode(list(texts), prompt=prefix, show_progress_bar=False)


def _load_image_model(folder: Path, value_range: ValueRange) -> Encode:
    """Load a model from `folder`, and return a function from image paths to their vectors."""
    import torch
    import transformers

    device = "cuda" if torch.cuda.is_available() else "cpu"
    processor = transformers.AutoImageProcessor.from_pretrained(folder, **_SAFE_LOADING)
    model, loading = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_SAFE_LOADING
    )
    model.to(device, memory_format=torch.channels_last).eval()
    # A classifier's checkpoint may lack the pooler, whose weights are then random.
    has_pooler = not any("pooler" in name for name in loading["missing_keys"])
    run = getattr(model, "get_image_features", model)  # CLIP and SigLIP also have a text model

    @torch.inference_mode()
    def encode(paths: Sequence[str]) -> Any:
        images = [read_image(path, _IMAGE_SIDE, value_range) for path in paths]
        output = run(**processor(images, return_tensors="pt").to(device))
        if has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.cpu()
        states = output.last_hidden_state.cpu()
        if states.ndim == 4:  # feature maps
            return states.mean(dim=(2, 3))
        has_class_token = any("cls_token" in name for name, _ in model.named_parameters())
        return states[:, 0] if has_class_token else states.mean(dim=1)

    return encode


def _is_unread(text: str, tokens: Any) -> bool:
    """Whether most of a text is unknown tokens, or foreign words spelt letter by letter."""
    lost_letters = 0
    for token, (start, end) in zip(tokens.tokens, tokens.offsets, strict=True):
        is_lone_letter = end - start == 1 and "\x7f" < text[start] < _FIRST_IDEOGRAPH
        if is_lone_letter or token.lower() in ("[unk]", "<unk>"):
            lost_letters += end - start
    return lost_letters > sum(end - start for start, end in tokens.offsets) / 2


def _most_tokens(folder: Path) -> float:
    """Return the length at which sentence-transformers cuts a text."""
    chosen = _settings(folder, "sentence_bert_config.json").get("max_seq_length")
    of_tokenizer = _settings(folder, "tokenizer_config.json").get("model_max_length", np.inf)
    of_model = _settings(folder, "config.json").get("max_position_embeddings", np.inf)
    return chosen or min(of_tokenizer, of_model)


def _settings(folder: Path, name: str) -> dict[str, Any]:
    return read_json(folder / name) if (folder / name).exists() else {}


def _takes_images(folder: Path) -> bool:
    is_from_timm = "pretrained_cfg" in _settings(folder, "config.json")
    has_processor = "image_processor" in _settings(folder, "processor_config.json")
    return is_from_timm or has_processor or (folder / "preprocessor_config.json").exists()


def _has_input_files(folder: Path) -> bool:
    return _takes_images(folder) or any(any(folder.glob(name)) for name in _TOKENIZER_FILES)


def _is_surely_whole(folder: Path) -> bool:
    """Whether it has every file that we use. Another program may have cached only its own."""
    if not (_has_weights(folder) and _has_input_files(folder)):
        return False
    return _takes_images(folder) or any(folder.glob("*_Pooling/config.json"))


def _has_weights(folder: Path) -> bool:
    return (folder / "config.json").exists() and any(folder.glob("*.safetensors"))


def _names_foreign_code(folder: Path) -> bool:
    """Whether modules.json names a foreign class, which sentence-transformers would import."""
    path = folder / "modules.json"
    if not path.exists():
        return False
    return not all(
        module["type"].startswith("sentence_transformers.") for module in read_json(path)
    )


def _cached_or_downloaded(name: str, say: Callable[[str], None]) -> Path:
    """Return the folder of a model from the Hugging Face Hub."""
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    def snapshot(**options: Any) -> Any:
        return snapshot_download(
            name, allow_patterns=_DOWNLOADED_FILES, ignore_patterns=_OTHER_RUNTIMES, **options
        )

    cached = None
    with suppress(OSError, ValueError):  # it is not on this machine yet
        cached = Path(snapshot(local_files_only=True))
        if _is_surely_whole(cached):
            return cached
    try:
        with disable_progress_bars():
            missing = [file for file in snapshot(dry_run=True) if file.will_download]
        if missing:
            megabytes = sum(file.file_size or 0 for file in missing) / 1e6
            say(
                f"Downloading {name} ({megabytes:,.0f} MB) from the Hugging Face Hub into "
                f"{constants.HF_HUB_CACHE}. None of your data is sent. --embed none skips this."
            )
        return Path(snapshot())
    except Exception as error:  # the client's errors share no base
        if cached and _has_weights(cached) and _has_input_files(cached):
            return cached  # a plain transformers model has no more
        raise NoEncoder(
            f"{name} is not a folder, is not whole in the cache, and could not be downloaded "
            f"({type(error).__name__}). Check its name and the network, or give --embed a local "
            "folder"
        ) from error
