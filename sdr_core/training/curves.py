"""A checkpoint's training curves, for all of its stages. Reading them needs no training extra."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sdr_core.errors import InputError
from sdr_core.files import create_file_atomically
from sdr_core.modeling.checkpoint import Checkpoint

CURVES_FILE = "training-curves.json"
# Each panel's title, and a pattern for the keys of the trainer's log that it shows, whose group is the curve's name.
_PANELS = {
    "Loss": r"(loss)",
    "Reward": r"(reward)",
    "Reward parts": r"rewards/(\w+)/mean",
    "Tokens per draft": r"completions/(mean_length)",
    "Share of distinct drafts": r"(distinct_drafts)",
    "Validation": r"val/(\w+)",
}

type TrainerLog = Sequence[Mapping[str, float]]


@dataclass(frozen=True)
class Curve:
    stage: str
    title: str
    """Curves of one stage with the same title share a panel."""
    name: str
    steps: tuple[int, ...]
    values: tuple[float, ...]


def read_curves(checkpoint: Checkpoint) -> list[Curve]:
    """Oldest stage first. Empty if the checkpoint has no curves."""
    if checkpoint.directory is None or not (path := checkpoint.directory / CURVES_FILE).exists():
        return []
    try:
        entries = json.loads(path.read_bytes())
        return [Curve(e["stage"], e["title"], e["name"], tuple(e["steps"]), tuple(e["values"])) for e in entries]
    except ValueError, KeyError, TypeError:
        raise InputError(f"The file {path} is damaged.") from None


def write_curves(stage: str, log: TrainerLog, earlier: Sequence[Curve], directory: Path) -> None:
    """Writes `log` as `curves.json`, its plot as `curves.png`, and the curves of all stages as `CURVES_FILE`."""
    curves = list(_extract_curves(stage, log))
    entries = [
        {"stage": c.stage, "title": c.title, "name": c.name, "steps": c.steps, "values": c.values}
        for c in (*earlier, *curves)
    ]
    for name, text in (("curves.json", json.dumps(log, indent=1)), (CURVES_FILE, json.dumps(entries) + "\n")):
        with create_file_atomically(directory / name) as path:
            path.write_text(text)
    _plot_curves(curves, directory / "curves.png")


def _extract_curves(stage: str, log: TrainerLog) -> Iterator[Curve]:
    keys = sorted({key for entry in log for key in entry})
    for title, pattern in _PANELS.items():
        # GRPO's loss is 0 by construction: advantages have mean 0, and the policy ratio is 1.
        for match in (re.fullmatch(pattern, key) for key in keys if (stage, key) != ("grpo", "loss")):
            if match:
                points = [(int(entry["step"]), round(entry[match[0]], 4)) for entry in log if match[0] in entry]
                yield Curve(stage, title, match[1], *zip(*points, strict=True))


def _plot_curves(curves: Sequence[Curve], path: Path) -> None:
    from matplotlib.figure import Figure

    titles = list(dict.fromkeys(curve.title for curve in curves))
    figure = Figure(figsize=(8, 3 * max(1, len(titles))), layout="constrained")
    for index, title in enumerate(titles, 1):
        axes = figure.add_subplot(len(titles), 1, index, title=title, xlabel="step")
        for curve in curves:
            if curve.title == title:
                axes.plot(curve.steps, curve.values, marker=".", label=curve.name)
        axes.legend()
    figure.savefig(path)
