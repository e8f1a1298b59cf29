"""The optional dependency groups of `pyproject.toml`."""

from importlib.util import find_spec

from sdr_core.errors import InputError

EXTRA_MODULES = {
    "evaluation": ("matplotlib", "rouge_score", "sacrebleu"),
    "training": ("accelerate", "datasets", "matplotlib", "peft", "trl"),
    "postgres": ("psycopg",),
    "pacs": ("dicomweb_client",),
    "radeval": ("radeval",),
}


def require_extra(extra: str) -> None:
    """Raises `InputError`, with the install command, unless the modules of `extra` are installed. Imports none."""
    if missing := [module for module in EXTRA_MODULES[extra] if find_spec(module) is None]:
        raise InputError(
            f"This needs the {extra} extra ({missing[0]} is not installed): "
            f"in SDR's directory and virtual environment, run pip install -e '.[{extra}]'."
        )
