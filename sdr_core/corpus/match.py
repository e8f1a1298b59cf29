"""The result of a sentence search. It is apart from `corpus.py` so that reading events imports no search library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Match:
    """The nearest corpus sentence: similar wording from another report, and no evidence about the film."""

    text: str
    report_id: str
    cost: float
    conflicts: bool = False
