"""The interface between the drafting loop and a model: prompts in, text deltas out."""

from collections import abc
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.cue import Cue
from sdr_core.settings import Settings


class DraftStatus(StrEnum):
    COMPLETE = "complete"
    PRUNED = "pruned"
    TRUNCATED = "truncated"


@dataclass(frozen=True)
class ModelInfo:
    name: str
    """Safe to display and to store: it contains no API key and no directory path."""
    destination: str | None = None
    """The host that receives the film, unless that is a loopback address."""
    findings_first: bool = False
    """The model was trained to name every finding before any normal statement."""
    can_continue: bool = False
    """The generator supports `GenerationRequest.prefix`."""
    precision: dict[str, float] = field(default_factory=dict)
    """For each measured finding, the fraction of its mentions that were correct."""
    checked: tuple[str, ...] = ()
    """The findings whose measured sensitivity supports a denial on any film."""


@dataclass(frozen=True)
class GenerationRequest:
    prompt: str
    cue: Cue | None = None
    """The cue for the consistency check. `None` disables the check."""
    prefix: str = ""
    """Text that was generated earlier, which the draft continues."""


@dataclass(frozen=True)
class TextDelta:
    """An increment of one draft."""

    draft: int
    text: str
    tokens: int
    """The number of tokens generated since the previous delta, including those of rejected sentences."""
    end: DraftStatus | None = None
    error: str | None = None
    """The cause of `DraftStatus.TRUNCATED`, as a message for the user."""
    rejected: int = 0
    """The number of sentences that the consistency check rejected since the previous delta."""
    is_server_error: bool = False


type Steps = abc.Generator[abc.Sequence[TextDelta]]


@dataclass(frozen=True)
class DeltaStream:
    steps: Steps
    """Yields at most one delta a draft in each step, until every draft has ended. Closing it aborts all drafts."""
    abort: abc.Callable[[int], None]
    """Stops the draft with this index. Call it between steps."""


class Generator(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    def generate(
        self, radiograph: Radiograph, requests: abc.Mapping[int, GenerationRequest], settings: Settings
    ) -> DeltaStream:
        """Stream one draft for each entry of `requests`, whose keys are draft indexes."""
