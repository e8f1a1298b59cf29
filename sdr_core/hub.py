"""Cache-first loading of Hugging Face models."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError
from safetensors import SafetensorError

from sdr_core.errors import InputError


def load_pretrained(loader: Callable[..., Any], name: str, marker_file: str = "config.json", **options: Any) -> Any:
    """Call `loader`, a `from_pretrained`, with no network request if the model is cached.

    The cache must hold `marker_file`: a tokenizer without its vocabulary file would load with no error.
    """
    try:
        # Pass the directory: given a name, transformers queries the hub for an adapter even with `local_files_only`.
        with suppress(OSError, ValueError, TypeError):
            if isinstance(cached := try_to_load_from_cache(name, marker_file), str):
                return loader(str(Path(cached).parent), **options)
        return loader(name, **options)
    except (OSError, ValueError, SafetensorError) as error:
        if isinstance(error.__cause__, GatedRepoError):
            raise InputError(
                f"The model {name} is gated: accept its licence on huggingface.co, then run `hf auth login`."
            ) from error
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"The model {name} could not be loaded: check its name, the network and the free disk space ({cause})."
        ) from error
