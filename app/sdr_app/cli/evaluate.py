"""`sdr eval`: quality metrics for one model or several, beside image-blind controls."""

import re
from pathlib import Path

import click

from sdr_app.cli import options
from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.extras import require_extra
from sdr_core.settings import Settings


def _parse_shard(_context: click.Context, _option: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"expected I/N with I from 1 to N, such as 2/4, got {value!r}.")
    return int(match[1]), int(match[2])


@click.command("eval")
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(["val", "test"]), default="val")
@click.option("--out", "output_directory", type=click.Path(file_okay=False, path_type=Path), default="evaluation")
@options.models
@options.endpoint
@options.prompt
@options.send_pixels
@options.corpus
@click.option("-k", type=click.IntRange(1, limits.DRAFTS), default=Settings.k, help="Drafts for each study.")
@click.option("--seed", "seeds", type=int, multiple=True, default=[0], help="Repeat to pool several.")
@click.option("--limit", type=click.IntRange(2), help="Evaluate a fixed random sample of this many studies.")
@click.option("--shard", metavar="I/N", callback=_parse_shard, help="Only generate, and only the I-th of N parts.")
@click.option("--pruned", is_flag=True, help="Draft with pruning, and score only the default settings.")
@click.option("--radeval", is_flag=True, help="Add RadGraph F1 and CheXbert F1. Needs the radeval extra.")
def evaluate(
    manifest: Path,
    split: str,
    output_directory: Path,
    models: tuple[str, ...],
    endpoint: str | None,
    prompt: str | None,
    send_pixels: bool,
    corpus: Path | None,
    k: int,
    seeds: tuple[int, ...],
    limit: int | None,
    shard: tuple[int, int] | None,
    pruned: bool,
    radeval: bool,
) -> None:
    """Draft the studies of a MANIFEST's split, and score every rule beside image-blind controls.

    Run the same command again to resume. The corpus is the manifest's train split, unless --corpus names another.
    """
    require_extra("evaluation")
    from sdr_core.datasets.manifest import read_manifest
    from sdr_core.evaluation.generation import generate_runs, open_journal
    from sdr_core.evaluation.leakage import load_evaluation_corpus
    from sdr_core.evaluation.metrics.radeval import check_radeval
    from sdr_core.evaluation.model_spec import build_model_specs
    from sdr_core.evaluation.trials import plan_trials

    specs = build_model_specs(models, endpoint, prompt)
    for spec in specs:
        options.require_consent(spec.model, endpoint, send_pixels)
    studies = read_manifest(manifest, split)
    trials = plan_trials(studies, seeds, limit)
    if radeval and not shard:
        check_radeval()
    shard_number, shard_count = shard or (1, 1)
    shard_name = f"part-{shard_number}-of-{shard_count}"
    journals = {spec.label: open_journal(output_directory, spec, k, shard_name, pruned) for spec in specs}
    evaluation_corpus = load_evaluation_corpus(manifest, studies, corpus)

    shard_trials = [trial for study in trials[shard_number - 1 :: shard_count] for trial in study]
    failures = []
    for spec in specs:
        failures += generate_runs(spec, shard_trials, evaluation_corpus, k, journals[spec.label], pruned)
    if not shard:
        from sdr_core.evaluation.comparison import compare_models
        from sdr_core.evaluation.report.writer import write_report

        results = compare_models(journals, trials, evaluation_corpus, k, failures, radeval, pruned)
        click.echo(write_report(results, output_directory))
        click.echo(f"Wrote report.html, results.md and results.json to {output_directory}.", err=True)
    if failures:
        first = f"{failures[0].location}: {failures[0].cause}"
        raise InputError(f"{len(failures)} of the runs failed; run the command again to retry them ({first})")
