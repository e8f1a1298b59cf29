"""Writes an evaluation's results as JSON, as Markdown, and as one self-contained HTML file."""

import json
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from sdr_core.drafting.concurrency import MAX_CONCURRENT_RUNS
from sdr_core.errors import ResourceError
from sdr_core.evaluation.metrics.bootstrap import CONFIDENCE_LEVEL
from sdr_core.evaluation.report.plots import plot_k_sweep, plot_pruning_sweep
from sdr_core.evaluation.report.serialization import serialize_results
from sdr_core.evaluation.report.tables import build_tables
from sdr_core.evaluation.results import Results, StudyGroup
from sdr_core.files import create_file_atomically

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PLOTS = {"Quality against K": plot_k_sweep, "Quality against tokens saved": plot_pruning_sweep}


def write_report(results: Results, output_directory: Path) -> str:
    """Returns the summary table in Markdown."""
    tables = build_tables(results)
    context = {"results": results, "description": _describe_evaluation(results), "tables": tables}
    figures = {title: b64encode(plot(results)).decode() for title, plot in _PLOTS.items() if results.k_sweep}
    files = {
        "results.json": json.dumps(serialize_results(results), indent=1),
        "results.md": _TEMPLATES.get_template("results.md").render(context),
        "report.html": _TEMPLATES.get_template("report.html").render(context, figures=figures),
    }
    try:
        for name, text in files.items():
            with create_file_atomically(output_directory / name) as path:
                path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ResourceError(f"Cannot write the report to {output_directory}: {error.strerror}.") from None
    return _TEMPLATES.get_template("results.md").render(context, tables=tables[:1])


def _describe_evaluation(results: Results) -> str:
    counts = results.study_counts
    times = ", ".join(f"{model} {seconds.value:.1f} s" for model, seconds in results.run_seconds.items())
    sentences = [
        f"{counts[StudyGroup.ALL]:,} studies of the {results.split} split: {counts[StudyGroup.NORMAL]:,} normal and "
        f"{counts[StudyGroup.ABNORMAL]:,} abnormal. K = {results.k}, {results.seed_count} "
        f"{'seed' if results.seed_count == 1 else 'seeds'}, and a corpus of {results.corpus_size:,} reports.",
        f"Brackets hold {CONFIDENCE_LEVEL:.0%} bootstrap intervals over studies.",
        f"Mean time of {'an unpruned' if results.k_sweep else 'a'} run, {MAX_CONCURRENT_RUNS} at a time: {times}.",
    ]
    if results.k_sweep:
        sentences.append(f"Rules and sweeps replay the drafts of {results.models[0]}, unpruned unless named otherwise.")
    if not any("radgraph" in row.scores[StudyGroup.ALL] for row in results.rows):
        sentences.append("RadGraph F1 and CheXbert F1 were not run.")
    return " ".join(sentences)
