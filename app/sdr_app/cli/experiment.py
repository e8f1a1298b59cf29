"""`sdr experiment`"""

import shlex
from pathlib import Path
from typing import Any

import click
lazy from tqdm import tqdm

from sdr_app.cli import options
from sdr_app.cli.export import write_private_file
from sdr_app.cli.store_options import get_operator_name, with_existing_store, with_store
from sdr_app.store.protocols import DEFAULT_EXPERIMENT, Protocol
from sdr_core.errors import InputError
from sdr_core.settings import Rule
lazy from sdr_app.services.experiments.creation import REFERENCE_ARM, build_model_arms, create_experiment
lazy from sdr_app.services.experiments.generation import describe_models, generate_drafts
lazy from sdr_app.services.experiments.measures import compute_missing_measures
lazy from sdr_app.services.experiments.report import REPORT_SIGNATURE, render_report
lazy from sdr_app.services.experiments.results import compute_experiment_results, get_progress
lazy from sdr_app.services.experiments.sources import list_worklist_studies, read_manifest_studies
lazy from sdr_app.services.experiments.tables import build_tables, format_progress, format_summary
lazy from sdr_app.store.audit import Action
lazy from sdr_app.store.items import Experiment
lazy from sdr_app.store.store import Store
lazy from sdr_core.corpus.corpus import Corpus
lazy from sdr_core.datasets.manifest import Split

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def experiment() -> None:
    """Compare models in a blinded reader experiment."""


@experiment.command("create")
@click.argument("name")
@click.argument("manifest", type=_FILE, required=False)
@click.option("--split", type=click.Choice(["train", "val", "test"]), help="Use only this split of the manifest.")
@click.option(
    "--study", "numbers", type=int, multiple=True, help="Without MANIFEST: a worklist number.  [default: all]"
)
@options.models
@options.endpoint
@options.prompt
@options.corpus
@options.send_pixels
@click.option(
    "--rule", "rules", type=click.Choice(Rule, case_sensitive=False), multiple=True, help="An arm for each model."
)
@click.option("--drafts", "drafts_paths", type=_FILE, multiple=True, help="CSV or JSONL of study_id, model and text.")
@click.option("--reference-arm", is_flag=True, help="Add the manifest's report as an arm.")
@click.option("--reader", "readers", metavar="NAME", multiple=True, help="Repeat for several.  [default: any reader]")
@click.option("--readers-per-study", type=int, help="The overlap among the named readers.  [default: all]")
@click.option("--drafts-per-arm", default=Protocol.drafts_per_arm, help="How many drafts of each arm are shown.")
@click.option("-k", "--k", default=Protocol.k, help="How many drafts a model samples for each study.")
@click.option("--seed", default=Protocol.seed, help="Seeds sampling and the assignment of readers.")
@click.option("--merge-paraphrases/--keep-paraphrases", default=True, help="Show an arm's paraphrases as one option.")
@click.option("--show-reference", is_flag=True, help="Show readers the manifest's report.")
@click.option("--reveal-selection", is_flag=True, help="Show the model's choice once the reader has answered.")
@options.device
@with_store
def create(
    store: Store,
    name: str,
    manifest: Path | None,
    split: str | None,
    numbers: tuple[int, ...],
    models: tuple[str, ...],
    endpoint: str | None,
    prompt: str | None,
    corpus: Path | None,
    send_pixels: bool,
    rules: tuple[Rule, ...],
    drafts_paths: tuple[Path, ...],
    reference_arm: bool,
    **settings: Any,
) -> None:
    """Create an experiment from MANIFEST's studies, or else the worklist's, and generate its drafts."""
    if (numbers and manifest) or (split and not manifest):
        raise InputError("--split selects studies of a manifest, and --study those of the worklist.")
    if not models and (endpoint or prompt):
        raise InputError("--endpoint and --prompt need a --model.")
    store.experiments.validate_name(name)
    if manifest:
        selection = read_manifest_studies(manifest, Split(split) if split else None)
    else:
        selection = list_worklist_studies(store, numbers)
    if corpus:
        Corpus.open(corpus)
    arms = [
        *build_model_arms(describe_models(models, endpoint, prompt), rules),
        *([REFERENCE_ARM] if reference_arm else []),
    ]
    protocol = Protocol(tuple(arms), corpus=str(corpus.resolve()) if corpus else None, **settings)
    _require_consent(protocol, send_pixels)
    created = create_experiment(store, name, protocol, selection, drafts_paths, get_operator_name())
    click.echo(f"Created {name}, with the arms {', '.join(arm.name for arm in created.protocol.arms)}.")
    _generate_drafts(store, created)


@experiment.command("generate")
@click.argument("name")
@options.send_pixels
@options.device
@with_existing_store
def generate(store: Store, name: str, send_pixels: bool) -> None:
    """Resume generation, and retry the studies that failed."""
    stored = store.experiments.get(name)
    _require_consent(stored.protocol, send_pixels)
    _generate_drafts(store, stored)


@experiment.command("list")
@with_existing_store
def list_experiments(store: Store) -> None:
    """Print each experiment's name and progress."""
    for stored in store.experiments.list_all():
        progress = get_progress(store, stored)
        click.echo(f"{stored.name}\t{format_progress(progress)}")
        if stored.id != DEFAULT_EXPERIMENT or progress.generation.study_count:
            for reader in progress.readers:
                status = "" if reader.answered else ", not started"
                click.echo(f"  {reader.reader}\t{reader.answered:,} of {reader.assigned:,}{status}")


@experiment.command("results")
@click.argument("name")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Also write an HTML report.")
@options.device
@with_existing_store
def print_results(store: Store, name: str, output: Path | None) -> None:
    """Print win rates, errors, agreement, and how well automatic measures predict the readers."""
    stored = store.experiments.get(name)
    if output and output.exists() and not _is_replaceable(output):
        raise InputError(f"{output} exists and is not an experiment report; remove it, or pass another path to -o.")
    compute_missing_measures(store, store.readings.get_experiment_record(stored))
    results = compute_experiment_results(store, stored)
    click.echo(format_summary(results))
    for table in build_tables(results):
        click.echo(f"\n{table.title}. {table.note}")
        widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
        for row in (table.header, *table.rows):
            click.echo("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
    if output:
        write_private_file(output, render_report(results))
        store.audit.record(get_operator_name(), Action.EXPORTED, "report")
        click.echo(f"Wrote {output}.", err=True)


@experiment.command("delete")
@click.argument("name")
@with_existing_store
def delete(store: Store, name: str) -> None:
    """Delete an experiment that has no answers. Its studies stay in the worklist."""
    store.experiments.delete(name, get_operator_name())
    click.echo(f"Deleted {name}.")


def _require_consent(protocol: Protocol, send_pixels: bool) -> None:
    for source in {arm.source for arm in protocol.arms if arm.source}:
        options.require_consent(source.model, source.endpoint, send_pixels)


def _generate_drafts(store: Store, stored: Experiment) -> None:
    try:
        with tqdm(desc="Drafting", unit=" studies", leave=False, disable=None) as bar:
            for progress in generate_drafts(store, stored):
                bar.total = progress.total
                bar.update(progress.done - bar.n)
    finally:
        state = store.experiments.get_generation_state(stored)
        for failure in state.failures:
            click.echo(f"Study {failure.study_number} of the worklist, arm {failure.arm}: {failure.error}", err=True)
        click.echo(f"{state.ready_count:,} of {state.study_count:,} studies are ready to read.")
        if state.ready_count < state.study_count:
            click.echo(f"`sdr experiment generate {shlex.quote(stored.name)}` drafts the rest.", err=True)


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(REPORT_SIGNATURE)) in (b"", REPORT_SIGNATURE)
