import pytest

from sdr_core.reports.assertions import cites_prior, read_assertions
from sdr_core.reports.checklist import build_checklist, format_negative_sentence, format_positive_sentence
from sdr_core.reports.details import Side
from sdr_core.reports.vocabulary import FINDINGS


@pytest.mark.parametrize("finding", FINDINGS)
def test_the_assertion_reader_reads_each_sentence_back(finding):
    negative = format_negative_sentence(finding)
    (denial,) = (assertion for assertion in read_assertions(negative) if not assertion.implied)
    for side in (None, *Side):
        (assertion,) = read_assertions(positive := format_positive_sentence(finding, side))
        assert (assertion.finding, assertion.presence) == (finding, "present")
        assert assertion.side == (None if FINDINGS[finding].unsided else side)
        assert denial.denies(assertion)
        assert not cites_prior(positive) and not cites_prior(negative)


def test_items_have_the_films_outcome_and_the_most_urgent_come_first():
    items = {i.finding: i for i in build_checklist({"scoliosis": None, "effusion": Side.LEFT}, ["edema", "unknown"])}
    assert [*items][:3] + [*items][-1:] == ["pneumothorax", "mass", "edema", "scoliosis"]
    assert [items[name].outcome for name in ("effusion", "edema", "pneumothorax")] == ["reported", "ruled_out", "open"]
    assert items["effusion"].positive_sentence == "There is a pleural effusion on the left."


def test_an_item_follows_the_readers_text():
    items = build_checklist({}, (), "Small pneumothorax. The heart is normal.")
    statements = {item.finding: item.statement for item in items if item.statement}
    assert statements == {"pneumothorax": "named", "cardiomegaly": "denied"}
