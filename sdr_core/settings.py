"""The parameters of a run. It imports no heavy library, so that `sdr --help` starts quickly."""

import secrets
from dataclasses import dataclass, field
from enum import StrEnum

from sdr_core import limits
from sdr_core.errors import InputError


class Metric(StrEnum):
    CHAMFER = "chamfer"
    HAUSDORFF = "hausdorff"


class Cost(StrEnum):
    CLINICAL = "clinical"
    COSINE = "cosine"


class Aggregate(StrEnum):
    """How a draft's distances to the corpus reports are reduced to one number."""

    MIN = "min"
    KNN = "knn"
    MEAN = "mean"


class Rule(StrEnum):
    CLINICAL = "clinical"
    CORPUS = "corpus"
    CONSENSUS = "consensus"
    RANDOM = "random"


class Policy(StrEnum):
    """When a draft is pruned. `THRESHOLD` is the published method."""

    CLINICAL = "clinical"
    THRESHOLD = "threshold"
    OFF = "off"


def parse_enum[Member: StrEnum](enum_type: type[Member], value: str) -> Member:
    try:
        return enum_type(value)
    except ValueError:
        raise InputError(
            f"{enum_type.__name__.lower()} must be one of {', '.join(enum_type)}, got {value!r}."
        ) from None


@dataclass(frozen=True)
class Settings:
    k: int = 8
    seed: int = field(default_factory=lambda: secrets.randbelow(2**31))
    temperature: float = 0.7
    """0 decodes greedily."""
    max_tokens: int | None = None
    """The token limit of a draft. `None` selects the generator's default."""
    rule: Rule = Rule.CLINICAL
    metric: Metric = Metric.CHAMFER
    cost: Cost = Cost.CLINICAL
    aggregate: Aggregate = Aggregate.MEAN
    neighbours: int = 10
    """How many corpus reports `Aggregate.KNN` averages."""
    policy: Policy = Policy.CLINICAL
    threshold: float = 0.08
    """The mean match cost above which a draft is pruned."""
    margin: float = 0.001
    """How far a draft's running distance may exceed the leader's under `Policy.CLINICAL`."""

    def __post_init__(self) -> None:
        for enum_type in (Rule, Metric, Cost, Aggregate, Policy):
            name = enum_type.__name__.lower()
            object.__setattr__(self, name, parse_enum(enum_type, getattr(self, name)))
        ranges = {
            "k": (1, limits.DRAFTS),
            "seed": (0, 2**32 - 1),
            "temperature": (0, 2),
            "max_tokens": (1, limits.DRAFT_TOKENS),
            "neighbours": (1, 100),
            "threshold": (0, 1),
            "margin": (0, 1),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{name} must be between {low} and {high}, got {value}.")
