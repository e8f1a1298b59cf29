import threading
from contextlib import closing

import pytest

from sdr_app.services.triage import TriageService, compute_triage
from sdr_app.store.screenings import Triage
from sdr_app.store.worklist import WorklistQuery
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.modeling.cue import CuedFinding, FindingPrediction, Screening
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.store.samples import add_film
from tests.app.store.test_erasure import wait_until


@pytest.fixture(scope="module")
def screener():
    return Checkpoint.open().screener


def list_items(store):
    return store.worklist.get_page(WorklistQuery("reader-a", by_urgency=False)).items


@pytest.mark.parametrize(
    ("margins", "expected"),
    [
        ({"cardiomegaly": 9, "pneumothorax": -2, "effusion": 1}, Triage(("effusion", "cardiomegaly"), False, -2)),
        ({"edema": 9, "free_air": 1}, Triage(("free_air", "edema"), True, 0)),
        ({}, Triage((), False, 0)),
    ],
)
def test_triage_lists_the_reported_findings_by_urgency(margins, expected):
    predictions = tuple(FindingPrediction(CuedFinding(name), margin) for name, margin in margins.items())
    assert compute_triage(Screening(predictions)) == expected


def test_studies_are_screened_in_the_background_once_no_run_is_in_progress(store, screener, caplog):
    add_film(store, "damaged")
    add_file(store, file_of(film_dataset()))
    add_file(store, sample_film().read_bytes())
    is_idle, busy_checks = threading.Event(), []

    def is_busy():
        busy_checks.append(list_items(store))
        return not is_idle.is_set()

    with closing(TriageService(store, lambda: screener, is_busy)) as service:
        service.start()
        wait_until(lambda: len(busy_checks) > 2)
        assert [item.triage for item in busy_checks[-1]] == [None] * 3
        is_idle.set()
        wait_until(lambda: list_items(store)[-1].triage, timeout=60)
        assert not service.process_batch()

    damaged, refused, sample = list_items(store)
    assert (damaged.triage, refused.triage, refused.progress) == (None, None, "refused")
    assert set(sample.triage.findings) == screener.screen(load_radiograph(sample_film())).reported != set()
    assert caplog.text.count("was not screened") == 1


def test_nothing_is_screened_without_a_screener(store):
    add_film(store)
    assert not TriageService(store, lambda: None, lambda: False).process_batch()
