"""Image and CLIP-style encoders from Hugging Face. Only this module touches the `encoders` extra."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from PIL import Image

from annotations.errors import Refusal
from evaluations.encoders.numerics import Features

NOT_INSTALLED = (
    "Hugging Face encoders need the optional extra, where the worker runs: pip install 'ecgreview[encoders]'."
)

# Settings, vocabularies and safetensors. Python files and pickled weights are not even fetched.
_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]


def is_installed() -> bool:
    return all(map(find_spec, ("torch", "torchvision", "transformers")))


class Encoder:
    """A frozen model, on the GPU if there is one."""

    def __init__(self, checkpoint: str) -> None:
        if not is_installed():
            raise Refusal(NOT_INSTALLED)
        # By name, so that mypy sees the same whether or not they are installed.
        self._torch, self._transformers = import_module("torch"), import_module("transformers")
        self._transformers.logging.disable_progress_bar()
        self._transformers.logging.set_verbosity_error()
        self._checkpoint = checkpoint
        self._device = "cuda" if self._torch.cuda.is_available() else "cpu"
        with self._explained("could not be fetched. Check its id, and that the worker reaches Hugging Face"):
            self._folder = _folder_of(checkpoint)
        weights = sorted(self._folder.glob("model*.safetensors"))
        if not weights:
            raise Refusal(
                f"{checkpoint} has no model.safetensors. Other formats are pickles, which can run code, "
                "and are never loaded. Convert it, or compute its embeddings elsewhere and import them."
            )
        self.weights_sha256 = _digest(weights)
        with self._explained("could not be loaded as an image encoder that needs no code of its own"):
            self._processor = self._load("AutoImageProcessor")
            model, loading = self._load(
                "AutoModel", use_safetensors=True, dtype=self._torch.float32, output_loading_info=True
            )
        if hasattr(model.config, "mask_ratio"):  # A masked autoencoder would hide most of each page, at random.
            model.config.mask_ratio = 0
        self._model = model.to(self._device).eval()
        # The library fills in what a checkpoint lacks with random numbers. Classifiers often lack a pooler.
        missing = sorted(loading["missing_keys"])
        self._pools = not missing
        if untrained := [key for key in missing if "pooler" not in key]:
            raise Refusal(f"{checkpoint} lacks {len(untrained)} of its architecture's weights, such as {untrained[0]}.")
        self._reads_text = hasattr(model, "get_text_features") and hasattr(model, "get_image_features")

    def encode_image(self, image: Image.Image) -> Features:
        with self._explained("could not encode an image"), self._torch.inference_mode():
            # The page is squeezed to the model's input whole: the usual centre crop would cut off the outer leads.
            page = image.convert("RGB").resize(self._input_size(), Image.Resampling.BICUBIC)
            inputs = self._processor(images=page, do_resize=False, do_center_crop=False, return_tensors="pt")
            encode = self._model.get_image_features if self._reads_text else self._model
            return self._vector(encode(**inputs.to(self._device)))

    def encode_text(self, text: str) -> Features:
        if not self._reads_text:
            raise Refusal(f"{self._checkpoint} reads no text. Zero-shot needs a CLIP-style model.")
        with self._explained("could not encode a description"), self._torch.inference_mode():
            most = min(self._model.config.text_config.max_position_embeddings, self._tokenizer.model_max_length)
            # SigLIP was trained on texts padded to the full length, and to CLIP it makes no difference.
            inputs = self._tokenizer(text, padding="max_length", max_length=most, return_tensors="pt", verbose=False)
            if (length := inputs["input_ids"].shape[1]) > most:
                raise Refusal(f"“{shorten(text, 60)}” has {length} tokens, and the model reads {most}. Shorten it.")
            return self._vector(self._model.get_text_features(**inputs.to(self._device)))

    @cached_property
    def _tokenizer(self) -> Any:
        return self._load("AutoTokenizer")

    def _load(self, loader: str, **options: object) -> Any:
        load = getattr(self._transformers, loader).from_pretrained
        return load(self._folder, trust_remote_code=False, local_files_only=True, **options)

    def _input_size(self) -> tuple[int, int]:
        cropped = getattr(self._processor, "do_center_crop", False)
        size = dict(self._processor.crop_size if cropped else self._processor.size)
        return size.get("width") or size["shortest_edge"], size.get("height") or size["shortest_edge"]

    def _vector(self, output: Any) -> Features:
        """The model's own summary where it has a trained one, and otherwise the mean of its last layer."""
        if self._pools and getattr(output, "pooler_output", None) is not None:
            pooled = output.pooler_output.flatten(1)
        else:
            last = output.last_hidden_state
            pooled = last.mean(dim=(2, 3)) if last.ndim == 4 else last.mean(dim=1)
        return np.asarray(pooled[0].cpu().numpy(), np.float32)

    @contextmanager
    def _explained(self, failure: str) -> Iterator[None]:
        """The libraries raise a dozen unrelated exceptions for a model that they cannot use."""
        try:
            yield
        except Refusal:
            raise
        except Exception as error:
            raise Refusal(
                f"{self._checkpoint} {failure}: {shorten(str(error), 300) or type(error).__name__}"
            ) from error


def _folder_of(checkpoint: str) -> Path:
    if Path(checkpoint).is_absolute():
        if not Path(checkpoint).is_dir():
            raise Refusal(f"The worker has no folder {checkpoint}.")
        return Path(checkpoint)
    hub = import_module("huggingface_hub")
    repository, _, revision = checkpoint.partition("@")
    return Path(hub.snapshot_download(repository, revision=revision or None, allow_patterns=_FILES))


def _digest(weights: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in weights:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
