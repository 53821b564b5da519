"""Turning texts into embeddings, with a model on this machine or an OpenAI-compatible server."""

import logging
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from postsfilter import conf
from postsfilter.content import markup
from postsfilter.text.meaning import setup
from postsfilter.text.meaning.setup import MeaningError

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 2_000
MAX_TOKENS = 256
MAX_DIMENSIONS = 8_192

_MAX_HTML_CHARACTERS = 20_000
_ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_BATCH_SECONDS = 120


def text_of_post(number: int, title: str, cooked: str) -> str:
    body = markup.plain_text(cooked[:_MAX_HTML_CHARACTERS])
    # A server refuses an empty text.
    return (f"{title}\n{body}" if number == 1 else body).strip()[:MAX_CHARACTERS] or "."


def encode(texts: Sequence[str], is_indexing: bool = False) -> list[Sequence[float]]:
    """Only indexing may download the model, or wait long for a server. A query must not hang."""
    if url := setup.server_url():
        return _ask_server(url, texts, _BATCH_SECONDS if is_indexing else conf.query_seconds())
    name = setup.model_name()
    if is_indexing:
        _download(name)
    return list(map(_load_model(name).encode, texts))


class _LocalModel:
    def __init__(self, tokenizer_file: str, model_file: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self._tokenizer = Tokenizer.from_file(tokenizer_file).compile()
        self._truncation = Truncation(max_length=MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        # Threads that spin between texts would take the cores from the site.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])
        self._input_names = [each.name for each in self._session.get_inputs()]

    def encode(self, text: str) -> Sequence[float]:
        """One text at a time: in a batch, a quantized model's answer for a text depends on the others."""
        import numpy as np

        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        token_vectors = self._session.run(None, {name: inputs[name] for name in self._input_names})[0][0]
        return list(token_vectors.mean(axis=0).tolist())


@cache
def _load_model(name: str) -> _LocalModel:
    if (files := _find_files(name)) is None:
        raise MeaningError("The model for search by meaning is not on this machine. Run here: postsfilter embed")
    try:
        return _LocalModel(*files)
    except Exception as error:
        # Both libraries raise classes of their own, with no common base.
        logger.error("The model %s could not be loaded: %s", name, error)
        raise MeaningError("The model for search by meaning could not be loaded. The log says why.") from error


def _find_files(name: str) -> tuple[str, str] | None:
    """The tokenizer and the model, in a folder or in Hugging Face's cache. This uses no network."""
    from huggingface_hub import try_to_load_from_cache

    def find(file: str) -> str | None:
        try:
            path = Path(name) / file if Path(name).is_dir() else try_to_load_from_cache(name, file)
        except ValueError:
            return None
        return str(path) if isinstance(path, str | Path) and Path(path).is_file() else None

    tokenizer_file, model_file = find("tokenizer.json"), next(filter(None, map(find, _ONNX_FILES)), None)
    return (tokenizer_file, model_file) if tokenizer_file and model_file else None


def _download(name: str) -> None:
    if _find_files(name):
        return
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    needs = f"POSTSFILTER_EMBEDDINGS_MODEL must have tokenizer.json and one of {', '.join(_ONNX_FILES)}."
    if Path(name).is_dir():
        raise MeaningError(needs)
    try:
        hf_hub_download(name, "tokenizer.json")
        for file in _ONNX_FILES:
            try:
                hf_hub_download(name, file)
                return
            except EntryNotFoundError as error:
                # This kind is also raised when the hub cannot be reached.
                if isinstance(error, FileNotFoundError):
                    raise
    except Exception as error:
        raise MeaningError(f"The model {name} could not be downloaded: {error}") from error
    raise MeaningError(needs)


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int


class _Answer(msgspec.Struct):
    data: list[_Embedding]


def _ask_server(url: str, texts: Sequence[str], seconds: float) -> list[Sequence[float]]:
    """Whoever runs a query reads these errors, so the server's address and its own words go only to the log."""
    import urllib3

    key = conf.setting("POSTSFILTER_EMBEDDINGS_API_KEY")
    options: dict[str, Any] = {"timeout": urllib3.Timeout(total=seconds), "retries": False, "redirect": False}
    try:
        response = urllib3.request(
            "POST",
            f"{url}/embeddings",
            json={"model": setup.model_name(), "input": list(texts)},
            headers={"Authorization": f"Bearer {key}"} if key else None,
            **options,
        )
    except urllib3.exceptions.HTTPError as error:
        logger.error("The embeddings server did not answer: %s", error)
        raise MeaningError("The embeddings server did not answer.") from error
    if response.status != 200:
        logger.error("The embeddings server answered %s: %r", response.status, response.data[:300])
        raise MeaningError(f"The embeddings server answered with the status {response.status}.")
    try:
        answers = sorted(msgspec.json.decode(response.data, type=_Answer).data, key=lambda each: each.index)
    except msgspec.DecodeError:
        answers = []
    if [each.index for each in answers] != list(range(len(texts))) or not all(map(_is_usable, answers)):
        raise MeaningError("The embeddings server's answer does not hold one embedding for each text.")
    return [each.embedding for each in answers]


def _is_usable(answer: _Embedding) -> bool:
    numbers = answer.embedding
    return len(numbers) <= MAX_DIMENSIONS and any(numbers) and all(map(math.isfinite, numbers))
