"""Whether a run's other drafts agree with one sentence."""

from dataclasses import dataclass
from enum import StrEnum

from sdr_core.drafting.run import Run
from sdr_core.reports.assertions import read_assertions
from sdr_core.scoring.costs import has_conflict


class Stance(StrEnum):
    DISAGREES = "disagrees"
    AGREES = "agrees"
    SILENT = "silent"


@dataclass(frozen=True)
class DraftGroup:
    stance: Stance
    text: str | None
    """The drafts' sentence on the same finding. `None` if they have none."""
    drafts: list[int]


def group_by_stance(run: Run, draft_index: int, sentence: str) -> list[DraftGroup]:
    """Group the drafts other than `draft_index` by their stance on `sentence`, in the order of `Stance`."""
    groups: dict[tuple[Stance, str | None], list[int]] = {}
    for index, draft in enumerate(run.drafts):
        if index != draft_index:
            groups.setdefault(get_stance(draft.report.texts, sentence), []).append(index)
    return [DraftGroup(*key, drafts) for stance in Stance for key, drafts in groups.items() if key[0] is stance]


def get_stance(texts: tuple[str, ...], sentence: str) -> tuple[Stance, str | None]:
    """The stance of a report's `texts` on `sentence`, and the text that shows it."""
    if sentence in texts:
        return Stance.AGREES, sentence
    for text in texts:
        if has_conflict(sentence, text):
            return Stance.DISAGREES, text
    for text in texts:
        if _get_claims(text) & _get_claims(sentence):
            return Stance.AGREES, text
    return Stance.SILENT, None


def _get_claims(sentence: str) -> set[tuple[str, bool]]:
    return {(assertion.finding, assertion.named) for assertion in read_assertions(sentence)}
