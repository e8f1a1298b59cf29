"""The events of a run. The page, the API, the command line, the store and evaluation all consume them."""

from dataclasses import dataclass
from typing import Literal

from sdr_core.corpus.match import Match
from sdr_core.generators.protocol import DraftStatus, ModelInfo
from sdr_core.modeling.cue import Region
from sdr_core.reports.report import Section
from sdr_core.selection.results import FindingCount, Flag
from sdr_core.settings import Settings


@dataclass(frozen=True)
class Started:
    model: ModelInfo
    corpus: str
    settings: Settings
    kind: Literal["started"] = "started"


@dataclass(frozen=True)
class Text:
    """An increment of a draft's raw text. `text` is empty while a sentence awaits the consistency check."""

    draft: int
    text: str
    tokens: int
    """The draft's cumulative token count."""
    step: int
    """The index of the generator step that produced it."""
    cue: tuple[str, ...] = ()
    """The findings in the draft's cue. Only its first `Text` sets `cue`, `ruled_out`, `regions` and `is_checked`."""
    ruled_out: tuple[str, ...] = ()
    """The findings that the consistency check lets the draft deny. Empty if the check is disabled."""
    regions: tuple[Region, ...] = ()
    rejected: int = 0
    """The number of sentences that the consistency check rejected since the draft's previous `Text`."""
    is_checked: bool = False
    """The consistency check applies, so the draft will report exactly the findings of `cue`."""
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class Matched:
    """A draft completed a sentence."""

    draft: int
    section: Section
    text: str
    match: Match
    distance: float
    """The draft's running distance, including this sentence."""
    tokens: int
    unchecked: tuple[str, ...] = ()
    """The findings that the sentence denies although the model is not known to detect them."""
    regions: tuple[Region, ...] = ()
    """The screener's regions for the findings that the sentence names."""
    kind: Literal["sentence"] = "sentence"


@dataclass(frozen=True)
class Pruned:
    draft: int
    reason: str
    """`threshold`, `trailing` or `redundant`."""
    message: str
    distance: float
    tokens: int
    rival: int | None = None
    """The index of the draft that it lost to. If that is pruned later, `Run` replaces the index with its rival's."""
    kind: Literal["pruned"] = "pruned"


@dataclass(frozen=True)
class Finished:
    draft: int
    status: DraftStatus
    tokens: int
    error: str | None = None
    kind: Literal["finished"] = "finished"


@dataclass(frozen=True)
class Selected:
    draft: int
    distances: tuple[float | None, ...]
    tally: tuple[FindingCount, ...]
    flags: tuple[Flag, ...]
    not_assessed: tuple[str, ...]
    """The findings that are neither reported nor ruled out on this film."""
    tokens_saved: int
    """An estimate, which assumes that each pruned draft would have had the mean length of the complete ones."""
    kind: Literal["selected"] = "selected"


Event = Started | Text | Matched | Pruned | Finished | Selected
