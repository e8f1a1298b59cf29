from dataclasses import replace

import pytest

from sdr_app.store.errors import NotFoundError
from sdr_app.store.screenings import Triage
from sdr_app.store.worklist import WorklistQuery
from tests.app.store.samples import add_film

QUERY = WorklistQuery("reader-a")
URGENCY_ORDER = ["both", "critical", "stat", "unscreened", "borderline", "effusion", "unflagged", "tied"]


@pytest.fixture
def studies(store):
    results = {
        "unflagged": Triage((), False, -9),
        "effusion": Triage(("effusion", "cardiomegaly"), False, -5),
        "tied": Triage(("pericardial_effusion",), False, -9),
        "stat": Triage((), False, -20),
        "unscreened": None,
        "borderline": Triage((), False, -0.1),
        "critical": Triage(("pneumothorax", "effusion"), True, 3.3),
        "both": Triage(("mass",), True, -7),
    }
    added = {name: add_film(store, name, priority="STAT" if name in ("stat", "both") else "") for name in results}
    for name, triage in results.items():
        if triage:
            store.screenings.save(added[name].film.id, "screener", triage)
    return added


def list_names(store, query, **paging):
    return [item.study.film.name for item in store.worklist.get_page(query, **paging).items]


def test_pages_neighbors_and_indexes_follow_the_order_of_urgency(store, studies):
    assert list_names(store, QUERY) == URGENCY_ORDER
    assert list_names(store, QUERY, offset=2, limit=2) == URGENCY_ORDER[2:4]
    assert list_names(store, replace(QUERY, by_urgency=False)) == list(studies)
    ids = [studies[name].id for name in URGENCY_ORDER]
    assert [store.worklist.find_neighbor(QUERY, each) for each in ids] == [*ids[1:], None]
    assert [store.worklist.find_neighbor(QUERY, each, backwards=True) for each in ids] == [None, *ids[:-1]]
    assert [store.worklist.get_index(QUERY, each) for each in (*ids, "deleted")] == [*range(len(ids)), 0]
    first = store.worklist.get_page(QUERY).items[0]
    assert (first.is_stat, first.triage) == (True, Triage(("mass",), True, -7))


def test_the_filter_matches_any_suspected_finding_exactly(store, studies):
    assert list_names(store, replace(QUERY, finding="effusion")) == ["critical", "effusion"]
    assert list_names(store, replace(QUERY, finding="%")) == []
    assert store.worklist.list_findings(QUERY)[:4] == ["pneumothorax", "mass", "effusion", "cardiomegaly"]


def test_pending_films_are_those_without_a_result_of_this_screener(store, studies):
    refused = add_film(store, "refused", objection="This is a knee.")
    assert store.screenings.list_pending("screener", 9) == [studies["unscreened"].film]
    assert store.screenings.list_pending("screener", 9, {studies["unscreened"].film.id}) == []
    assert [film.name for film in store.screenings.list_pending("other", 3)] == ["stat", "both", "unflagged"]
    store.studies.override(refused.film.id, "reader-a")
    assert [film.name for film in store.screenings.list_pending("screener", 9)] == ["unscreened", "refused"]


def test_deleting_a_study_erases_its_result(store, data_dir):
    study, triage = add_film(store), Triage(("zqerased",), False)
    store.screenings.save(study.film.id, "screener", triage)
    store.studies.delete(study.id, "admin")
    with pytest.raises(NotFoundError):
        store.screenings.save(study.film.id, "screener", triage)
    assert not any(b"zqerased" in path.read_bytes() for path in data_dir.rglob("*") if path.is_file())
