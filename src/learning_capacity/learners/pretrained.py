"""Frozen pretrained models that turn texts and images into vectors. Their own code is never run."""

import importlib.util
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..files import digest, read_json
from ..tables.images import read_image

Content = Literal["texts", "pictures"]
DEFAULTS: dict[Content, str] = {
    "texts": "sentence-transformers/all-MiniLM-L6-v2",
    "pictures": "timm/resnet18.a1_in1k",
}
Encode = Callable[[Sequence[str]], Any]

_REQUIRED_MODULES = ("sentence_transformers", "timm", "torchvision")
# Settings, vocabularies and weights. Neither code nor pickles, which can hold code.
_DOWNLOADED_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", "*_*/model.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_SAFE_LOADING = {"trust_remote_code": False, "local_files_only": True}
_IMAGE_SIDE = 256


class NoEncoder(Exception):
    """The encoder cannot be used. The message says why."""


@dataclass(frozen=True)
class Encoder:
    """A pretrained model whose files are in `folder`. It is loaded when it first encodes."""

    name: str
    folder: Path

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
        return cls(name, folder)

    @property
    def content(self) -> Content:
        """What the model encodes."""
        is_from_timm = "pretrained_cfg" in read_json(self.folder / "config.json")
        has_image_processor = (self.folder / "preprocessor_config.json").exists()
        return "pictures" if is_from_timm or has_image_processor else "texts"

    @property
    def identity(self) -> str:
        """A digest that changes when any of the model's files does."""
        files = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return digest(
            [[str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns] for path in files]
        )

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
            return _load_text_model(self.folder)
        return _load_image_model(self.folder)


def _load_text_model(folder: Path) -> Encode:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(
        str(folder), model_kwargs={"use_safetensors": True}, **_SAFE_LOADING
    )
    return lambda texts: model.encode(list(texts), show_progress_bar=False)


def _load_image_model(folder: Path) -> Encode:
    import torch
    import transformers

    device = "cuda" if torch.cuda.is_available() else "cpu"
    processor = transformers.AutoImageProcessor.from_pretrained(folder, **_SAFE_LOADING)
    model = transformers.AutoModel.from_pretrained(folder, use_safetensors=True, **_SAFE_LOADING)
    model.to(device, memory_format=torch.channels_last).eval()

    @torch.inference_mode()
    def encode(paths: Sequence[str]) -> Any:
        images = [read_image(path, _IMAGE_SIDE) for path in paths]
        pixels = processor(images, return_tensors="pt")["pixel_values"]
        output = model(pixels.to(device))
        # A vision transformer's pooler may be untrained, so its first token is used instead.
        if output.last_hidden_state.ndim == 3:
            return output.last_hidden_state[:, 0].cpu()
        return output.pooler_output.cpu()

    return encode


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

    with suppress(OSError, ValueError):  # it is not on this machine yet
        folder = Path(snapshot(local_files_only=True))
        if _has_weights(folder):
            return folder
    try:
        with disable_progress_bars():
            megabytes = sum(file.file_size or 0 for file in snapshot(dry_run=True)) / 1e6
        say(
            f"Downloading {name} ({megabytes:,.0f} MB) from the Hugging Face Hub into "
            f"{constants.HF_HUB_CACHE}. None of your data is sent. --embed none skips this."
        )
        return Path(snapshot())
    except Exception as error:  # the client's errors share no base
        raise NoEncoder(
            f"{name} is not a folder, and could not be downloaded ({type(error).__name__}). Check "
            "its name and the network, or give --embed a local folder"
        ) from error
