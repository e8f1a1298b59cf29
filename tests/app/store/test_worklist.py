from sdr_app.store.worklist import Progress, WorklistQuery
from tests.app.store.samples import add_film, add_review, add_run


def list_numbers(store, query, **paging):
    return [item.study.number for item in store.worklist.get_page(query, **paging).items]


def test_progress_is_that_of_one_reader(store):
    add_film(store, "refused", objection="This is a knee.")
    add_film(store, "new")
    _, editing, done = (add_run(store, add_film(store, name)) for name in ("drafted", "editing", "done"))
    store.edits.save(editing.study_id, "reader-a", {}, 0)
    add_review(store, done)

    def format_progress(query):
        return " ".join(item.progress for item in store.worklist.get_page(query).items)

    assert format_progress(WorklistQuery("reader-a")) == "refused new drafted editing done"
    assert format_progress(WorklistQuery("reader-b")) == "refused new drafted drafted drafted"
    assert list_numbers(store, WorklistQuery("reader-a", progress=[Progress.NEW, Progress.DONE])) == [2, 5]


def test_the_filter_matches_every_word_as_plain_text(store):
    add_film(store, "a", patient_name="PRÜFUNG^Eins", study_date="20240131")
    add_film(store, "100%_b", patient_name="Prüfung^Zwei", accession="ACC77")
    expected = {"prüfung": [1, 2], "zwei PRÜF": [2], "2024-01-31": [1], "acc77": [2], "%": [2], "_": [2], "'\0": []}
    assert {text: list_numbers(store, WorklistQuery("a", text=text)) for text in expected} == expected


def test_paging_next_and_previous_follow_the_filter(store):
    ids = [add_film(store, f"{'odd' if n % 2 else 'even'}{n}").id for n in range(1, 8)]
    odd = WorklistQuery("a", text="odd")
    assert (list_numbers(store, odd, offset=1, limit=2), store.worklist.get_page(odd, limit=1).total) == ([3, 5], 4)
    assert [store.worklist.find_neighbor(odd, ids[n]) for n in (0, 1, 6)] == [ids[2], ids[2], None]
    assert store.worklist.find_neighbor(odd, ids[4], backwards=True) == ids[2]
    assert store.worklist.get_index(odd, ids[4]) == 2
