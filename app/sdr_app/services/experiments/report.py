"""An experiment's results as one self-contained HTML file. It holds no report text, comment or study id."""

from importlib.metadata import version

from sdr_app.services.experiments.plots import TEMPLATES, render_plots
from sdr_app.services.experiments.results import ExperimentResults
from sdr_app.services.experiments.tables import build_tables, describe_protocol, format_summary

REPORT_SIGNATURE = b'<!doctype html>\n<html lang="en" data-generator="sdr experiment">'


def render_report(results: ExperimentResults) -> bytes:
    html = TEMPLATES.get_template("report.html").render(
        name=results.experiment.name,
        summary=format_summary(results),
        plots=render_plots(results),
        tables=build_tables(results),
        protocol=describe_protocol(results.experiment.protocol),
        generation=results.progress.generation,
        version=version("sdr"),
    )
    return html.encode(errors="replace")
