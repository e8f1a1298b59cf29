"""A reader's ranking and error marks for a set of blinded drafts."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sdr_core.errors import InputError
from sdr_core.reports.report import Report


class ErrorKind(StrEnum):
    """The six error categories of the GREEN score."""

    FALSE_FINDING = "false_finding"
    MISSED_FINDING = "missed_finding"
    WRONG_LOCATION = "wrong_location"
    WRONG_SEVERITY = "wrong_severity"
    FALSE_COMPARISON = "false_comparison"
    MISSED_COMPARISON = "missed_comparison"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


@dataclass(frozen=True)
class ErrorMark:
    option: int
    sentence: int | None
    """An index into the option's `Report.sentences`. It may be `None` for an omission."""
    kind: ErrorKind
    significant: bool


@dataclass(frozen=True)
class Answer:
    ranks: tuple[int | None, ...]
    """One for each option, in display order. 1 is best, equal ranks are a tie, and `None` is unranked."""
    none_acceptable: bool = False
    error_marks: tuple[ErrorMark, ...] = ()
    comment: str = ""
    seconds: float = 0
    """In a stored answer, the reading time up to this revision, earlier revisions included."""
    skipped: bool = False
    """The reader declined to answer, for the reason in `comment`."""

    @property
    def competition_ranks(self) -> tuple[int | None, ...]:
        """Each option's competition rank: 1 plus the number of better options. All `None` if the answer ranks none.

        >>> Answer((None, 1, 2, 1)).competition_ranks, Answer((None, 1, 4, None)).competition_ranks
        ((4, 1, 3, 1), (2, 1, 4, 2))
        """
        if self.none_acceptable or self.skipped:
            return (None,) * len(self.ranks)
        unranked_rank = self._unranked_rank
        ranks = [unranked_rank if rank is None else rank for rank in self.ranks]
        return tuple(1 + sum(other < rank for other in ranks) for rank in ranks)

    @property
    def preferred(self) -> tuple[int, ...]:
        """The indices of the best options. Empty if none is acceptable."""
        return tuple(index for index, rank in enumerate(self.competition_ranks) if rank == 1)

    @property
    def _unranked_rank(self) -> float:
        """Unranked options follow the ranked ones, except those that were ranked consecutively up from the last."""
        if not self._has_best:
            return 0  # `validate` rejects such an answer, but databases of revision 0001 hold some.
        rank = len(self.ranks)
        while rank > 1 and rank in self.ranks:
            rank -= 1
        return rank + 0.5

    @property
    def _has_best(self) -> bool:
        return 1 in self.ranks or None not in self.ranks

    def validate(self, options: Sequence[Report]) -> None:
        if self.skipped and not self.comment.strip():
            raise InputError("Give a reason for skipping the study.")
        if not (self.none_acceptable or self.skipped or self._has_best):
            raise InputError("Prefer a draft or rank one first, or say that none is acceptable.")
        if len(self.ranks) != len(options):
            raise InputError(f"ranks must have {len(options)} items, one for each option, got {len(self.ranks)}.")
        for mark in self.error_marks:
            if mark.option not in range(len(options)):
                raise InputError(f"The option of an error mark must be in 0..{len(options) - 1}, got {mark.option}.")
            is_omission = mark.kind in (ErrorKind.MISSED_FINDING, ErrorKind.MISSED_COMPARISON)
            has_sentence = mark.sentence in range(len(options[mark.option].sentences))
            if not (has_sentence or (is_omission and mark.sentence is None)):
                raise InputError(f"A {mark.kind} error mark needs a valid sentence index, got {mark.sentence}.")
