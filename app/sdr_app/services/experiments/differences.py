"""Which sentences distinguish the options that a reader compares."""

from collections.abc import Sequence
from enum import StrEnum

from sdr_core.reports.paraphrases import list_abnormal_claims
from sdr_core.reports.report import Report
from sdr_core.scoring.costs import has_conflict


class Difference(StrEnum):
    NONE = "none"
    WORDING = "wording"
    """Another option lacks the sentence."""
    FINDING = "finding"
    """It reports an abnormality that another option does not, or it conflicts with another option."""


def classify_differences(options: Sequence[Report]) -> list[list[Difference]]:
    """For each option, the class of each of its sentences.

    >>> first = Report(("The heart is enlarged.", "No effusion.", "The trachea is midline."))
    >>> second = Report(("Cardiomegaly.", "Left effusion.", "The trachea is midline."))
    >>> [[str(difference) for difference in row] for row in classify_differences([first, second])]
    [['wording', 'finding', 'none'], ['wording', 'finding', 'none']]
    """
    shared_claims = frozenset.intersection(*(list_abnormal_claims(option.texts) for option in options))

    def classify(sentence: str) -> Difference:
        others = [option for option in options if sentence not in option.texts]
        if not others:
            return Difference.NONE
        conflicts = any(has_conflict(sentence, text) for option in others for text in option.texts)
        return (
            Difference.FINDING if conflicts or list_abnormal_claims([sentence]) - shared_claims else Difference.WORDING
        )

    return [list(map(classify, option.texts)) for option in options]
