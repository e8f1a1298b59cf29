"""`sdr draft`."""

import json
import signal
import threading
from pathlib import Path
from typing import Any

import click

from sdr_app.cli import options
from sdr_core.errors import InputError
from sdr_core.settings import Aggregate, Cost, Metric, Policy, Rule, Settings

DEFAULTS = Settings()


def _create_enum_option(name: str, enum_type: Any, help: str) -> Any:
    choices = click.Choice([member.value for member in enum_type])
    return click.option(f"--{name}", type=choices, default=getattr(DEFAULTS, name).value, help=help)


def _terminate_on_interrupt() -> None:
    """Gives SIGINT its default action during the command. Unwinding takes seconds, and there is nothing to save."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        previous = signal.signal(signal.SIGINT, signal.SIG_DFL)
        click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGINT, previous))


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option("-k", default=DEFAULTS.k, help="Drafts for each study.")
@click.option("--seed", type=int, help="Reproduces a run.  [default: random]")
@click.option("--no-prune", is_flag=True, help="Let every draft finish.")
@_create_enum_option("rule", Rule, "How the draft is chosen. `corpus` is the published rule.")
@_create_enum_option("metric", Metric, "The set distance.")
@_create_enum_option("cost", Cost, "The cost between two sentences. `cosine` is the published one.")
@_create_enum_option("aggregate", Aggregate, "How distances to the corpus reports are combined.")
@_create_enum_option("policy", Policy, "When a draft is pruned. `threshold` is the published policy.")
@click.option("--margin", default=DEFAULTS.margin, help="How far behind the leader a draft may fall.")
@click.option("--threshold", default=DEFAULTS.threshold, help="The mean match cost above which a draft is pruned.")
@click.option("--temperature", default=DEFAULTS.temperature, help="The sampling temperature; 0 is greedy.")
@click.option("--max-tokens", type=int, help="The token limit of a draft.  [default: the model's own]")
@options.model
@options.endpoint
@options.prompt
@options.corpus
@options.send_pixels
@click.option("--override", is_flag=True, help="Draft even from an image that the chest-film gate refuses.")
@click.option("--json", "as_json", is_flag=True, help="Write one line of JSON for each study.")
def draft(
    paths: tuple[Path, ...],
    no_prune: bool,
    model: str | None,
    endpoint: str | None,
    prompt: str | None,
    corpus: Path | None,
    send_pixels: bool,
    override: bool,
    as_json: bool,
    **overrides: Any,
) -> None:
    """Draft a report for each study in PATHS: DICOM, PNG or JPEG files, directories, or zip archives."""
    if no_prune:
        overrides["policy"] = Policy.OFF
    settings = Settings(**{name: value for name, value in overrides.items() if value is not None})
    options.require_consent(model, endpoint, send_pixels)
    _terminate_on_interrupt()

    from sdr_app.services.batch import draft_studies, format_result
    from sdr_core.imaging.studies import group_studies

    def load_drafter() -> Any:
        from sdr_core.drafting.drafter import Drafter

        return Drafter.load(model, corpus=corpus, endpoint=endpoint, prompt=prompt)

    studies = group_studies(paths)
    if not studies:
        raise InputError("PATHS contains no DICOM, PNG or JPEG file.")
    has_error = False
    for result in draft_studies(studies, load_drafter, settings, override):
        has_error |= result.error is not None
        if as_json:
            click.echo(json.dumps(result.to_json()))
        elif result.error:
            click.echo(f"{result.source}: {result.error}", err=True)
        else:
            click.echo(f"== {result.source}\n{format_result(result)}\n" if len(studies) > 1 else format_result(result))
    if has_error:
        raise SystemExit(1)
