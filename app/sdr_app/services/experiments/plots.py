"""Interval plots of an experiment's results, as SVG that takes its colors from the surrounding page."""

import math
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sdr_app.services.experiments.results import ExperimentResults
from sdr_app.services.experiments.statistics import Estimate

TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)


def render_plots(results: ExperimentResults) -> Markup:
    """One plot for each figure that has an estimate."""
    errors = {arm.name: arm.significant_errors for arm in results.arms}
    most_errors = max((estimate.high or estimate.value for estimate in errors.values() if estimate), default=0)
    concordances = {measure.label: measure.concordance for measure in results.measures}
    plots = [
        _render_plot("Win rate", {arm.name: arm.win_rate for arm in results.arms}, is_share=True),
        _render_plot("Bradley-Terry strength", {arm.name: arm.strength for arm in results.arms}),
        _render_plot("Significant errors per report", errors, maximum=max(1, math.ceil(most_errors))),
        _render_plot("Concordance of automatic measures with readers", concordances, is_share=True),
    ]
    return Markup('<div class="interval-plots">{}</div>').format(Markup().join(plots))


def _render_plot(
    title: str, estimates: Mapping[str, Estimate | None], maximum: float = 1, is_share: bool = False
) -> Markup:
    """The axis runs from 0 to `maximum`. A share is labelled in percent, and has a line at 50%."""
    if not any(estimates.values()):
        return Markup()
    ticks = {25 * step: f"{25 * step}%" if is_share else f"{maximum * step / 4:g}" for step in range(5)}
    fields = {"title": title, "estimates": estimates, "scale": 100 / maximum, "ticks": ticks, "is_share": is_share}
    return Markup(TEMPLATES.get_template("plot.html").render(fields))
