from itertools import islice

import pytest

from sdr_app.services.experiments.creation import build_model_arms, create_experiment
from sdr_app.services.experiments.generation import describe_models, generate_drafts, load_drafter
from sdr_app.services.experiments.sources import list_worklist_studies
from sdr_app.store.protocols import ModelSource, Protocol
from sdr_core.errors import InputError, ServiceError
from sdr_core.imaging.loading import read_radiograph, sample_film
from sdr_core.settings import Rule
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.services.experiments.samples import list_tasks, save_answer
from tests.app.store.samples import BIG_HEART, EFFUSION, NORMAL, events_of


class ScriptedDrafter:
    def __init__(self, failures=()):
        self.failures, self.seeds = dict(failures), []

    def draft(self, radiograph, settings, override):
        self.seeds.append(settings.seed)
        if error := self.failures.pop(settings.seed, None):
            raise error
        return events_of(NORMAL, EFFUSION, BIG_HEART, winner=1)


def create_from_worklist(store, arms, numbers=(), **settings):
    protocol = Protocol(tuple(arms), **settings)
    return create_experiment(store, "trial", protocol, list_worklist_studies(store, numbers), [], "admin")


def test_generation_survives_failed_studies_and_resumes(store):
    for number in range(5):
        study = add_file(store, file_of(film_dataset()))
        if number < 4:
            store.studies.record_objection(study.film.id, "This is not a chest film.")
            store.studies.override(study.film.id, "admin")
    experiment = create_from_worklist(store, build_model_arms({"m": ModelSource()}, ()), drafts_per_arm=2)
    drafter = ScriptedDrafter({1: ServiceError("The endpoint is down."), 2: KeyError("zqsecret")})
    assert [(step.done, step.total) for step in islice(generate_drafts(store, experiment, lambda *_: drafter), 4)][
        -1
    ] == (3, 5)
    state = store.experiments.get_generation_state(experiment)
    assert (state.ready_count, [failure.study_number for failure in state.failures]) == (1, [1, 2])
    assert (state.failures[0].error, "zqsecret" in state.failures[1].error) == ("The endpoint is down.", False)
    assert [set(task.options) for task in list_tasks(store, experiment, "a")] == [{EFFUSION, NORMAL}]

    list(generate_drafts(store, experiment, lambda *_: drafter))
    state = store.experiments.get_generation_state(experiment)
    assert drafter.seeds == [1, 2, 3, 1, 2, 4]
    # The gate refuses the fifth film, which no reader has overridden.
    assert (state.ready_count, [failure.study_number for failure in state.failures]) == (4, [5])


def test_rule_arms_select_from_one_run_of_the_served_checkpoint(store, drafter):
    data = sample_film().read_bytes()
    store.studies.add(data, "sample.dcm", read_radiograph(data), None, "admin")
    arms = build_model_arms(describe_models(["served"], None, None), [Rule.CORPUS, Rule.RANDOM])
    experiment = create_from_worklist(store, arms, k=3, reveal_selection=True)
    assert [step.done for step in generate_drafts(store, experiment, lambda *_: drafter)] == [0, 1]
    (task,) = list_tasks(store, experiment, "a")
    save_answer(store, task, "a", task.options[0])
    (item,) = store.readings.get_experiment_record(experiment).items.values()
    assert [draft.arm for draft in item.drafts] == ["served/corpus", "served/random"]
    assert all(draft.report.findings and draft.report.impression for draft in item.drafts)
    assert (task.selected_options, list_tasks(store, experiment, "a")[0].selected_options[0]) == ((), 0)


def test_a_checkpoint_that_changed_after_creation_is_refused():
    with pytest.raises(InputError, match="changed after the experiment was created"):
        load_drafter(ModelSource("served", fingerprint="other"), Protocol())
