"""The results of selection, which the `Selected` event carries."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Selection:
    index: int
    distances: tuple[float | None, ...]
    """The set distance by which the rule ranked each draft, or `None` for a draft that it did not rank."""


@dataclass(frozen=True)
class FindingCount:
    """The stances of K drafts on one finding, which sum to K. It measures agreement, and is not a probability."""

    finding: str
    label: str
    named: int
    denied: int
    silent: int
    """Complete drafts that do not mention it."""
    stopped: int
    """Pruned or truncated drafts that do not mention it."""
    critical: bool = False
    precision: float | None = None
    """The model's measured precision for the finding on unseen films."""
    cued: int = 0
    """Of the `stopped` drafts, those that the consistency check would have made name it."""


class FlagKind(StrEnum):
    LEFT_OUT = "left_out"
    CONTRADICTION = "contradiction"
    PRIOR_STUDY = "prior_study"


@dataclass(frozen=True)
class Flag:
    """A warning about one draft, for the reader to check."""

    kind: FlagKind
    draft: int
    message: str
    finding: str | None = None
