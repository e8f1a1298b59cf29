import pytest

from sdr_app.services.experiments.creation import create_experiment
from sdr_app.services.experiments.sources import read_manifest_studies
from sdr_app.store import experiments
from sdr_app.store.answers import Answer
from sdr_app.store.edits import Edit
from sdr_app.store.errors import NotFoundError, StaleEditError
from sdr_app.store.protocols import Protocol
from sdr_core.errors import InputError, ResourceError
from sdr_core.reports.report import Report
from tests.app.services.experiments.samples import add_experiment, list_tasks, save_answer, write_csv, write_inputs
from tests.app.store.samples import BIG_HEART, EFFUSION, NORMAL


def test_a_frontal_and_its_lateral_are_one_study_that_experiments_share(store, tmp_path, data_dir):
    first, second = (add_experiment(store, tmp_path, name) for name in ("first", "second"))
    studies = store.readings.list_studies()
    assert [(film.name, film.header.view) for film in studies[0].films] == [
        ("zqid1-f.png", "FRONTAL"),
        ("zqid1-l.png", "LATERAL"),
    ]
    assert (len(studies), len(list((data_dir / "films").iterdir()))) == (4, 8)
    task = list_tasks(store, first, "a")[0]
    assert (task.film_id, task.reference, task.not_assessed) == (studies[0].film.id, None, ())
    save_answer(store, task, "a", NORMAL)
    assert (list_tasks(store, first, "a")[0].selected_options, list_tasks(store, second, "a")[0].saved) == ((), None)
    assert store.annotations.get_queue(store.experiments.get("default"), "a") == []


def test_each_reader_has_their_own_studies_and_order(store, tmp_path):
    experiment = add_experiment(store, tmp_path, study_count=18, readers=tuple("abc"), readers_per_study=2)
    queues = {reader: [entry.item_id for entry in store.annotations.get_queue(experiment, reader)] for reader in "abcd"}
    assert [len(queue) for queue in queues.values()] == [12, 12, 12, 0]
    assert queues["a"] == [entry.item_id for entry in store.annotations.get_queue(experiment, "a")]
    shared = [[item_id for item_id in queues[x] if item_id in queues[y]] for x, y in ("ab", "ba", "ac", "ca")]
    assert [len(ids) for ids in shared] == [6] * 4 and shared[::2] != shared[1::2]
    assert {task.options[0] for reader in "abc" for task in list_tasks(store, experiment, reader)} == {EFFUSION, NORMAL}
    with pytest.raises(NotFoundError):
        store.annotations.get_task(next(item_id for item_id in queues["b"] if item_id not in queues["a"]), "a")


@pytest.mark.parametrize(("merge", "option_count"), [(True, 3), (False, 4)])
def test_paraphrases_are_merged_only_within_an_arm(store, tmp_path, merge, option_count):
    manifest, _ = write_inputs(tmp_path, 1)
    texts = [("x", "THE LUNGS ARE CLEAR"), ("x", "No effusion."), ("x", "Left effusion."), ("y", "Normal chest.")]
    drafts = write_csv(tmp_path / "d.csv", [("study_id", "model", "text"), *(("zqid1", *row) for row in texts)])
    protocol = Protocol(drafts_per_arm=3, merge_paraphrases=merge, show_reference=True)
    experiment = create_experiment(store, "trial", protocol, read_manifest_studies(manifest, None), [drafts], "admin")
    (task,) = list_tasks(store, experiment, "a")
    assert (len(task.options), task.reference) == (option_count, BIG_HEART)
    assert Report(("The lungs are clear.",)) in task.options


def test_an_edit_and_reading_time_are_kept_until_the_answer_is_saved(store, tmp_path):
    experiment = add_experiment(store, tmp_path, study_count=1)
    (task,) = list_tasks(store, experiment, "a")

    def get_state():
        return store.annotations.get_queue(experiment, "a")[0].state

    store.annotations.add_reading_time(task.item_id, "a", 7)
    assert get_state() == "new"
    assert store.annotations.save_edit(task.item_id, "a", {"comment": "Half typed"}, 0) == 1
    assert (get_state(), list_tasks(store, experiment, "a")[0].edit) == ("editing", Edit({"comment": "Half typed"}, 1))
    with pytest.raises(StaleEditError):
        store.annotations.save(task.item_id, "a", Answer((1, 2)), based_on=0, edit_version=0)
    with pytest.raises(InputError, match="reason"):
        save_answer(store, task, "a", skipped=True)
    assert save_answer(store, task, "a", skipped=True, comment="Rotated.", seconds=1).answer.seconds == 8
    assert get_state() == "skipped"
    with pytest.raises(StaleEditError):
        store.annotations.save_edit(task.item_id, "a", {}, 1)
    save_answer(store, list_tasks(store, experiment, "a")[0], "a", NORMAL)
    assert get_state() == "done"


def test_a_protocol_with_answers_can_be_neither_replaced_nor_deleted(store, tmp_path):
    add_experiment(store, tmp_path)
    store.experiments.delete("trial", "admin")
    experiment = add_experiment(store, tmp_path)
    save_answer(store, list_tasks(store, experiment, "a")[0], "a", NORMAL)
    with pytest.raises(InputError, match="cannot change"):
        add_experiment(store, tmp_path, "TRIAL")
    with pytest.raises(InputError, match="has answers"):
        store.experiments.delete("trial", "admin")


def test_a_creation_that_fails_in_its_transaction_leaves_nothing(store, tmp_path, data_dir, monkeypatch):
    def raise_disk_full(*_):
        raise ResourceError("The disk is full.")

    monkeypatch.setattr(experiments, "_build_output_row", raise_disk_full)
    with pytest.raises(ResourceError):
        add_experiment(store, tmp_path)
    assert (store.readings.list_studies(), len(store.experiments.list_all())) == ([], 1)
    assert list((data_dir / "films").iterdir()) == []


@pytest.mark.parametrize("database_url", [None])
def test_deleting_a_study_erases_its_id_reference_drafts_and_answers(store, tmp_path, data_dir):
    experiment = add_experiment(store, tmp_path, study_count=1)
    (task,) = list_tasks(store, experiment, "a")
    save_answer(store, task, "a", NORMAL, comment="zqsaved")
    store.annotations.save_edit(task.item_id, "a", {"comment": "zqunsaved"}, 0)

    def list_tokens_on_disk():
        data = b"".join(path.read_bytes() for path in data_dir.rglob("*") if path.is_file())
        tokens = "zqid1", "zqsaved", "zqunsaved", BIG_HEART.findings[0], EFFUSION.findings[0], task.item_id
        return [token for token in tokens if token.encode() in data]

    assert len(list_tokens_on_disk()) == 6
    store.studies.delete(task.study_id, "admin")
    assert list_tokens_on_disk() == []
