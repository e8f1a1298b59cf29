"""One GRPO group's rewards and advantages, as the trainer computes them. Needs no training extra."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sdr_core.errors import InputError
from sdr_core.modeling.cue import Cue
from sdr_core.reports.report import Report
from sdr_core.training.recipe import read_recipe
from sdr_core.training.rewards import REWARDS
from sdr_core.training.writer.targets import clean_report

_EPSILON = 1e-4
"""What TRL adds to a group's standard deviation."""


@dataclass(frozen=True)
class GroupScores:
    """Each list has one value for each completion."""

    reference: str
    """The cleaned reference, which the rewards compare with."""
    weights: dict[str, float]
    components: dict[str, list[float]]
    """The unweighted values of each reward function."""
    rewards: list[float]
    advantages: list[float]


def score_group(
    completions: Sequence[str], reference: Report, cue: Cue | None = None, weights: Mapping[str, float] | None = None
) -> GroupScores:
    """An advantage is `(reward - mean) / (std + 1e-4)`. `weights` defaults to the served recipe's `grpo.rewards`."""
    if len(completions) < 2:
        raise InputError(f"A group needs at least 2 completions, got {len(completions)}.")
    weights = {str(name): weight for name, weight in (weights or read_recipe().grpo.rewards).items()}
    reference_text = str(clean_report(reference))
    columns = {"reference": [reference_text] * len(completions), "cue": [cue] * len(completions)}
    components = {name: REWARDS[name](completions=completions, **columns) for name in weights}
    rewards = np.sum([weight * np.array(components[name]) for name, weight in weights.items()], axis=0)
    # Rounding in the mean would give equal rewards a nonzero advantage.
    advantages = (rewards - rewards.mean()) / (rewards.std(ddof=1) + _EPSILON) if np.ptp(rewards) else 0 * rewards
    return GroupScores(reference_text, weights, components, rewards.tolist(), advantages.tolist())
