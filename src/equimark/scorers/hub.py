"""What the scorers that fetch a pretrained encoder have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Remedy, Use


@contextmanager
def loading(name: str, contents: str) -> Iterator[None]:
    """Turn a failure to load an encoder into a `UsageError`. `contents` is what a folder in its place must hold."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # the hub's client, transformers, tokenizers and safetensors share no base class
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UsageError(
            f"can't load the encoder {name!r}. Check the name and the network",
            Remedy(", or ", Use("encoder", form="FOLDER"), f" with {contents}"),
            Remedy(". ", Hint("scorer", "kernel"), " needs no download"),
            f". ({cause})",
        ) from error
