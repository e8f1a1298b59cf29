import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer

from sdr_core import InputError, report_distance
from sdr_core.reports.report import Report
from sdr_core.scoring.distances import compute_distance_matrix
from sdr_core.scoring.encoder import MODEL
from sdr_core.settings import Cost, Metric

SENTENCES = [
    "The heart is enlarged.",
    "Heart size is normal.",
    "Small left pleural effusion.",
    "Large right pleural effusion.",
    "No pneumothorax.",
    "The patient is rotated.",
]
sections = st.lists(st.sampled_from(SENTENCES), max_size=4).map(tuple)
reports = st.builds(Report, sections, sections)
measures = st.tuples(st.sampled_from(Metric), st.sampled_from(Cost))


@given(reports, reports, measures)
def test_a_distance_is_symmetric_in_range_and_zero_to_itself(a, b, measure):
    between = compute_distance_matrix([a, b], [a, b], *measure)
    assert between[0, 0] == between[1, 1] == 0
    assert 0 <= between[0, 1] <= 1
    assert between[0, 1] == pytest.approx(between[1, 0], abs=1e-6)


@given(reports, reports, measures, st.data())
def test_order_and_repetition_of_sentences_do_not_matter(a, b, measure, data):
    shuffled = Report(*(tuple(data.draw(st.permutations(s + s[:1]))) for s in (a.findings, a.impression)))
    assert compute_distance_matrix([shuffled], [b], *measure) == pytest.approx(
        compute_distance_matrix([a], [b], *measure), abs=1e-6
    )


@given(st.lists(reports, max_size=3), st.lists(reports, max_size=4), measures)
def test_a_matrix_holds_the_distance_of_each_pair(a, b, measure):
    pairs = np.reshape([[compute_distance_matrix([x], [y], *measure).item() for y in b] for x in a], (len(a), len(b)))
    np.testing.assert_allclose(compute_distance_matrix(a, b, *measure), pairs, atol=1e-6)


@given(reports, reports, st.sampled_from(Cost))
def test_chamfer_is_never_more_than_hausdorff(a, b, cost):
    assert (
        compute_distance_matrix([a], [b], Metric.CHAMFER, cost)
        <= compute_distance_matrix([a], [b], Metric.HAUSDORFF, cost) + 1e-6
    )


def test_distances_agree_with_the_definition_on_plain_sentence_transformers():
    a, b, c, d, e = SentenceTransformer(MODEL).encode(SENTENCES[:5], normalize_embeddings=True)
    first = "Findings: {} {}\nImpression: {}".format(*SENTENCES[:2], SENTENCES[3])
    second = f"Findings: {SENTENCES[2]}\nImpression: {SENTENCES[4]}"
    ac, bc, de = (1 - a @ c) / 2, (1 - b @ c) / 2, (1 - d @ e) / 2
    expected = {"chamfer": (((ac + bc) / 2 + min(ac, bc)) / 2 + de) / 2, "hausdorff": (max(ac, bc) + de) / 2}
    for metric, distance in expected.items():
        assert report_distance(first, second, metric, "cosine") == pytest.approx(distance, abs=1e-5)


@pytest.mark.parametrize("metric", Metric)
def test_an_empty_section_is_zero_from_an_empty_one_and_one_from_any_other(metric):
    whole = "Findings: No pneumothorax.\nImpression: Heart size is normal."
    assert report_distance("", "", metric) == 0
    assert report_distance("", whole, metric) == 1
    assert report_distance("Findings: No pneumothorax.", whole, metric) == 0.5


@pytest.mark.parametrize("options", [{"metric": "euclidean"}, {"cost": "semantic"}])
def test_an_unknown_metric_or_cost_is_refused(options):
    with pytest.raises(InputError, match="must be one of"):
        report_distance("No pneumothorax.", "No pneumothorax.", **options)
