"""Quality against K, and against the tokens that pruning saves."""

import io
from collections.abc import Callable, Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sdr_core.evaluation.report.tables import METRIC_FORMATS
from sdr_core.evaluation.results import Results, StudyGroup, SweepPoint

_PLOTTED_METRICS = ("f1", "bertscore")


def plot_k_sweep(results: Results) -> bytes:
    figure = _plot_curves(results, results.k_sweep, lambda point: point.k, "Drafts (K)")
    counts = sorted({point.k for curve in results.k_sweep.values() for point in curve})
    for axes in figure.axes:
        axes.set_xscale("log", base=2)
        axes.set_xticks(counts, map(str, counts))
    return _render_svg(figure)


def plot_pruning_sweep(results: Results) -> bytes:
    curves = {
        f"{name} ({curve[0].pruning_label} to {curve[-1].pruning_label.split()[-1]})": curve
        for name, curve in results.pruning_sweep.items()
    }
    figure = _plot_curves(results, curves, lambda point: point.scores["tokens_saved"].value, "Tokens saved")
    for axes in figure.axes:
        axes.set_xlim(-0.02, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _render_svg(figure)


def _plot_curves(
    results: Results, curves: Mapping[str, Sequence[SweepPoint]], get_x: Callable[[SweepPoint], float], label: str
) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, metric in zip(figure.subplots(1, len(_PLOTTED_METRICS)), _PLOTTED_METRICS, strict=True):
        for (name, curve), marker in zip(curves.items(), "os^", strict=False):
            points = [point for point in curve if metric in point.scores]
            xs, ys = [get_x(point) for point in points], [point.scores[metric] for point in points]
            (line,) = axes.plot(xs, [y.value for y in ys], marker=marker, label=name)
            axes.vlines(xs, [y.low for y in ys], [y.high for y in ys], color=line.get_color(), alpha=0.4)
        for row, style in zip(results.controls, ("-.", "--", ":"), strict=True):
            if estimate := row.scores[StudyGroup.ALL].get(metric):
                axes.axhline(estimate.value, color="0.4", linestyle=style, linewidth=1, label=row.name)
        axes.set(xlabel=label, ylabel=METRIC_FORMATS[metric][0])
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _render_svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
