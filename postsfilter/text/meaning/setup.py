"""Whether search by meaning can run here, and with which model."""

from functools import cache
from importlib.util import find_spec

from django.core.exceptions import ImproperlyConfigured

from postsfilter import conf
from postsfilter.errors import PostsFilterError
from postsfilter.models import PostVector, VectorIndex


class MeaningError(PostsFilterError):
    """Search by meaning is not set up, or its model failed."""


def server_url() -> str:
    return str(conf.setting("POSTSFILTER_EMBEDDINGS_URL")).rstrip("/")


def model_name() -> str:
    return str(conf.setting("POSTSFILTER_EMBEDDINGS_MODEL"))


def model_key() -> str:
    """What the index records of its model. A server may move, so its address is no part of this."""
    return f"{'server' if server_url() else 'local'}:{model_name()}"


def min_closeness(setting: str) -> float:
    if (value := conf.get_number(setting)) > 1:
        raise ImproperlyConfigured(f"{setting} must be a number above 0 and up to 1.")
    return value


@cache
def _has_module(name: str) -> bool:
    return find_spec(name) is not None


def is_installed() -> bool:
    needed = ["numpy"] if server_url() else ["numpy", "onnxruntime", "tokenizers", "huggingface_hub"]
    return all(map(_has_module, needed))


def require_installed() -> None:
    if not is_installed():
        raise MeaningError("Search by meaning needs an extra: pip install 'django-postsfilter[meaning]'.")


def current_index() -> VectorIndex | None:
    """The index, unless there is none or another model made it."""
    return VectorIndex.objects.filter(model=model_key()).first()


def require_index() -> VectorIndex:
    require_installed()
    if index := current_index():
        return index
    if VectorIndex.objects.exists():
        raise MeaningError("The index of meaning was made by another model. Run: postsfilter embed --rebuild")
    raise MeaningError("Search by meaning needs its index. Run: postsfilter embed")


def is_available() -> bool:
    """Whether `about:` and `similar_to:` can be used. This loads no model."""
    return is_installed() and current_index() is not None and PostVector.objects.exists()
