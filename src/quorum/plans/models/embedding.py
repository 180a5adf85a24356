"""Runs all-MiniLM-L6-v2 on this machine through ONNX. Only `download` uses the network."""

import os
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from quorum.core.errors import QuorumError, UsageError
from quorum.core.settings import Settings
from quorum.core.system.paths import cache_folder
from quorum.plans.models.interfaces import VECTOR_NUMBER

MODEL = "Xenova/all-MiniLM-L6-v2"
PACKAGES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")

_TOKENIZER, _WEIGHTS = _FILES = "tokenizer.json", "onnx/model_quantized.onnx"
# The model reads only its first 128 tokens.
_LONGEST = 2000
_DOWNLOAD = "`quorum memory --download-model`"


def folder() -> Path:
    return cache_folder() / "models" / MODEL


def is_downloaded() -> bool:
    return all((folder() / name).is_file() for name in _FILES)


def download(settings: Settings) -> None:
    _require_packages()
    if is_downloaded():
        return
    if settings.local_only:
        raise UsageError(
            "`local_only` forbids downloads",
            remedy=f"Copy {' and '.join(_FILES)} of {MODEL} into {folder()}",
            code="local_only",
        )
    from huggingface_hub import hf_hub_download

    try:
        for name in _FILES:
            hf_hub_download(MODEL, name, local_dir=folder(), token=False)
    except Exception as error:  # noqa: BLE001 - its errors have no common root
        raise QuorumError(
            f"{MODEL} could not be downloaded ({type(error).__name__})",
            remedy="Check the network and the free disk space, then try again",
            code="download",
        ) from None


def require_model() -> None:
    _require_packages()
    if not is_downloaded():
        cause = "The model for vector search is not downloaded"
        raise UsageError(cause, remedy=f"A person can fetch its 24 MB with {_DOWNLOAD}")
    _load(folder())


class LocalEmbedder:
    name = MODEL

    def is_ready(self) -> bool:
        return is_downloaded() and not self.trouble()

    def trouble(self) -> str | None:
        if not is_downloaded() and not all(map(find_spec, PACKAGES)):
            return None
        try:
            require_model()
        except QuorumError as error:
            return f"Only words were searched. {error}"
        return None

    def embed(self, text: str) -> bytes:
        return _embed(text[:_LONGEST])


# Each declaration ranks the same open plans for the judge.
@lru_cache(maxsize=1024)
def _embed(text: str) -> bytes:
    """Return a unit vector. Texts go one at a time, as a quantised batch alters each result."""
    import numpy as np

    tokenizer, session = _load(folder())
    ids = np.array([tokenizer.encode(text, padding=None).ids], dtype=np.int64)
    given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
    mean = session.run(None, given)[0][0].mean(axis=0)
    return bytes((mean / np.linalg.norm(mean)).astype(VECTOR_NUMBER).tobytes())


@cache
def _load(model: Path) -> tuple[Any, Any]:
    # Its official builds report to their vendor unless this is set before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model / _WEIGHTS, options, ["CPUExecutionProvider"])
        return Tokenizer.from_file(model / _TOKENIZER).compile(), session
    except Exception as error:  # noqa: BLE001 - their errors have no common root
        raise UsageError(
            f"The model for vector search cannot be loaded ({type(error).__name__})",
            remedy=f"Delete {model}, and run {_DOWNLOAD}",
        ) from None


def _require_packages() -> None:
    if not all(map(find_spec, PACKAGES)):
        raise UsageError(
            "Vector search needs the `semantic` extra",
            remedy="In a clone of Code Quorum, run `pip install '.[semantic]'`",
        )
