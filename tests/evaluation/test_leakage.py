from dataclasses import replace
from pathlib import Path

import pytest

from sdr_core.corpus.corpus import Corpus
from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.errors import InputError
from sdr_core.evaluation.leakage import check_no_leakage
from sdr_core.reports.report import Report
from tests.evaluation.scripted import CARDIOMEGALY, EFFUSION, NORMAL

NODULE = Report(("Right upper lobe nodule.",), ("Nodule.",))
STUDIES = [
    ManifestStudy(str(number), Split.VAL, Path(), report=report)
    for number, report in enumerate([NORMAL, NORMAL, CARDIOMEGALY, EFFUSION, NODULE])
]


@pytest.mark.parametrize(
    "reports",
    [{"a": NORMAL, "b": NORMAL}, {"a": NORMAL, "b": CARDIOMEGALY}, {"2": NORMAL, "3": NORMAL}],
    ids=["repeated normal reports", "one abnormal report by chance", "ids that only look alike"],
)
def test_what_splits_share_by_chance_is_no_leak(reports):
    assert check_no_leakage(Corpus.build(reports, "train"), STUDIES) is None


@pytest.mark.parametrize(
    ("reports", "studies"),
    [
        ({"3": EFFUSION}, STUDIES),
        ({"a": CARDIOMEGALY, "b": replace(EFFUSION, impression=("LEFT PLEURAL EFFUSION",))}, STUDIES),
        ({"a": NORMAL, "b": NODULE}, [STUDIES[0], STUDIES[4]]),
    ],
    ids=["one study under its id", "abnormal reports under other ids", "the whole of a small split"],
)
def test_a_corpus_that_holds_the_split_is_refused(reports, studies):
    with pytest.raises(InputError, match="holds reports of the val split"):
        check_no_leakage(Corpus.build(reports, "all"), studies)
