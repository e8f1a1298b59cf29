"""Options that several commands share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from sdr_core.errors import InputError

MODEL_HELP = "A checkpoint directory, a Hugging Face id, or openai:NAME, gemini:NAME, mistral:NAME."

model = click.option("--model", metavar="NAME", help=f"{MODEL_HELP}  [default: the served checkpoint]")
models = click.option("--model", "models", metavar="NAME", multiple=True, help=f"{MODEL_HELP} Repeat for several.")
endpoint = click.option("--endpoint", metavar="URL", help="An OpenAI-compatible server, such as vLLM or llama.cpp.")
prompt = click.option("--prompt", metavar="NAME|FILE", help="zero_shot, examples, cued, or your own template.")
corpus = click.option(
    "--corpus", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The output of `sdr corpus build`."
)
send_pixels = click.option(
    "--send-pixels", is_flag=True, help="Allow films to leave this machine. Names may be burned into their pixels."
)


@contextmanager
def _override_environment(name: str, value: str) -> Iterator[None]:
    previous = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if previous is None:
            del os.environ[name]
        else:
            os.environ[name] = previous


def _select_device(context: click.Context, _option: click.Parameter, value: str) -> None:
    """Pass the choice to `select_device` through the environment, which needs no import of torch."""
    context.find_root().with_resource(_override_environment("SDR_DEVICE", value))
    if value == "cuda":
        from sdr_core.acceleration import select_device

        select_device()


device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    envvar="SDR_DEVICE",
    show_envvar=True,
    expose_value=False,
    callback=_select_device,
    help="Where models run. auto uses the GPU if PyTorch has kernels for it.",
)


def require_consent(model: str | None, endpoint: str | None, send_pixels: bool) -> None:
    """Raise `InputError` if the model is not on a loopback address and `send_pixels` is false."""
    from sdr_core.generators.providers import resolve_endpoint

    remote = resolve_endpoint(model, endpoint)
    if remote and remote.destination and not send_pixels:
        raise InputError(
            f"This would send each film's pixels, and any name burned into them, to {remote.destination}: "
            "add --send-pixels to allow it."
        )
