"""The results of an evaluation. `report/serialization.py` defines their stored form."""

from dataclasses import dataclass
from enum import StrEnum

from sdr_core.evaluation.metrics.bootstrap import Estimate

type Scores = dict[str, Estimate]
"""By metric name. A metric whose denominator is 0 is absent."""


class StudyGroup(StrEnum):
    ALL = "all"
    NORMAL = "normal"
    ABNORMAL = "abnormal"


class RowKind(StrEnum):
    MODEL = "model"
    RULE = "rule"
    ORACLE = "oracle"
    CONTROL = "control"
    SCREENER = "screener"
    DIFFERENCE = "difference"


@dataclass(frozen=True)
class Failure:
    model: str
    location: str
    """The study's row in the manifest."""
    cause: str


@dataclass(frozen=True)
class ResultRow:
    kind: RowKind
    model: str | None
    name: str
    scores: dict[StudyGroup, Scores]


@dataclass(frozen=True)
class SweepPoint:
    k: int
    threshold: float
    margin: float | None
    """`None` under a policy that has no margin."""
    scores: Scores

    @property
    def pruning_label(self) -> str:
        return f"threshold {self.threshold:g}" if self.margin is None else f"margin {self.margin:g}"


@dataclass(frozen=True)
class FindingRow:
    """One finding's scores for a model's default settings, its screener alone, or its shuffled-film control."""

    kind: RowKind
    model: str
    finding: str
    positive_count: int
    scores: Scores


@dataclass(frozen=True)
class Results:
    split: str
    study_counts: dict[StudyGroup, int]
    seed_count: int
    k: int
    corpus_size: int
    run_seconds: dict[str, Estimate]
    """For each model, the mean wall time of one recorded run."""
    failures: list[Failure]
    rows: list[ResultRow]
    differences: list[ResultRow]
    finding_rows: list[FindingRow]
    k_sweep: dict[str, list[SweepPoint]]
    pruning_sweep: dict[str, list[SweepPoint]]

    @property
    def models(self) -> list[str]:
        return list(self.run_seconds)

    @property
    def controls(self) -> list[ResultRow]:
        """The image-blind rows of the first model, to which the sweeps belong."""
        return [row for row in self.rows if row.kind is RowKind.CONTROL and row.model in (None, self.models[0])]
