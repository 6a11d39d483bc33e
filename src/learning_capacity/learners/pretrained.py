"""Frozen pretrained models that turn texts and pictures into vectors. Their code is never run."""

import importlib.util
from collections.abc import Callable, Sequence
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
_NEEDED = ("sentence_transformers", "timm", "torchvision")
# Settings, vocabularies and weights. Neither code nor pickles, which can hold code.
_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", "*_*/model.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_SIDE = 256


class NoEncoder(Exception):
    """The message says what is missing."""


@dataclass(frozen=True)
class Encoder:
    name: str
    folder: Path

    @classmethod
    def fetched(cls, name: str, say: Callable[[str], None]) -> "Encoder":
        """From a local folder, the hub's cache on this machine, or else the hub."""
        if missing := [module for module in _NEEDED if importlib.util.find_spec(module) is None]:
            raise NoEncoder(
                f"it needs {', '.join(missing)}. Install the [embed] extra: "
                '`pip install ".[embed]"` in a clone of learning-capacity'
            )
        local = Path(name).expanduser()
        encoder = cls(name, local if local.is_dir() else _downloaded(name, say))
        if not _has_weights(encoder.folder):
            raise NoEncoder(f"{name} has no config.json, or no weights in the safetensors format")
        # sentence-transformers would import any module that a local folder names.
        modules = read_json(path) if (path := encoder.folder / "modules.json").exists() else []
        if not all(own["type"].startswith("sentence_transformers.") for own in modules):
            raise NoEncoder(f"{name} needs code of its own, which is never run")
        return encoder

    @property
    def content(self) -> Content:
        config = read_json(self.folder / "config.json")
        sees = "pretrained_cfg" in config or (self.folder / "preprocessor_config.json").exists()
        return "pictures" if sees else "texts"

    @property
    def identity(self) -> str:
        """It changes when any of the model's files does."""
        files = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return digest([[str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns] for f in files])

    def encode(self, items: Sequence[str]) -> np.ndarray:
        """Texts, or the paths of pictures, as vectors of length 1."""
        try:
            vectors = np.asarray(self._model(items), dtype=np.float32).reshape(len(items), -1)
        except Exception as error:  # each kind of model fails in its own way
            reason = str(error).strip().partition("\n")[0]
            raise NoEncoder(f"{self.name} cannot encode these {self.content}: {reason}") from error
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)

    @cached_property
    def _model(self) -> Callable[[Sequence[str]], Any]:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        safely = {"trust_remote_code": False, "local_files_only": True}
        if self.content == "texts":
            from sentence_transformers import SentenceTransformer

            reader = SentenceTransformer(
                str(self.folder), model_kwargs={"use_safetensors": True}, **safely
            )
            return lambda texts: reader.encode(list(texts), show_progress_bar=False)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        prepare = transformers.AutoImageProcessor.from_pretrained(self.folder, **safely)
        network = transformers.AutoModel.from_pretrained(
            self.folder, use_safetensors=True, **safely
        )
        network.to(device, memory_format=torch.channels_last).eval()

        @torch.inference_mode()
        def see(paths: Sequence[str]) -> Any:
            pixels = prepare([read_image(path, _SIDE) for path in paths], return_tensors="pt")
            found = network(pixels["pixel_values"].to(device))
            # A vision transformer's pooler may be untrained, so its first token stands for it.
            is_tokens = found.last_hidden_state.ndim == 3
            return (found.last_hidden_state[:, 0] if is_tokens else found.pooler_output).cpu()

        return see


def _has_weights(folder: Path) -> bool:
    return (folder / "config.json").exists() and any(folder.glob("*.safetensors"))


def _downloaded(name: str, say: Callable[[str], None]) -> Path:
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    def snapshot(**options: Any) -> Any:
        return snapshot_download(
            name, allow_patterns=_FILES, ignore_patterns=_OTHER_RUNTIMES, **options
        )

    try:
        if _has_weights(folder := Path(snapshot(local_files_only=True))):
            return folder
    except (OSError, ValueError):
        pass  # it is not on this machine yet
    try:
        with disable_progress_bars():
            size = sum(file.file_size or 0 for file in snapshot(dry_run=True)) / 1e6
        say(
            f"Downloading {name} ({size:,.0f} MB) from the Hugging Face Hub into "
            f"{constants.HF_HUB_CACHE}. None of your data is sent. --embed none skips this."
        )
        return Path(snapshot())
    except Exception as error:  # the client's errors share no base
        raise NoEncoder(
            f"{name} is no folder, and could not be downloaded ({type(error).__name__}). Check "
            "its name and the network, or give --embed a local folder"
        ) from error
