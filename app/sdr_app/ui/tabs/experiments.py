"""Experiments: an admin creates reader experiments, and follows their generation and their readers."""

from contextlib import ExitStack
from typing import Any

import gradio as gr

from sdr_app.services.experiments.creation import REFERENCE_ARM, build_model_arms, create_experiment
from sdr_app.services.experiments.results import get_progress
from sdr_app.services.experiments.sources import list_worklist_studies
from sdr_app.services.experiments.tables import format_progress
from sdr_app.services.experiments.uploads import open_uploaded_drafts, open_uploaded_manifest
from sdr_app.store.items import Experiment
from sdr_app.store.protocols import DEFAULT_EXPERIMENT, ModelSource, Protocol
from sdr_app.ui.components import create_component
from sdr_app.ui.shell import EventCaller, Shell, Tab, emit
from sdr_app.web.access import Access, Caller
from sdr_core.errors import InputError
from sdr_core.settings import Rule

_POLL_INTERVAL_SECONDS = 2
_OPTIONS = {
    "reference_arm": "Add the reference report as an arm",
    "merge_paraphrases": "Merge paraphrases within an arm",
    "show_reference": "Show the reference report",
    "reveal_selection": "Reveal the model's choice after an answer",
    "send_pixels": "Allow hosted models to receive the films",
}


def build_tab(shell: Shell) -> None:
    table_options = {"type": "array", "interactive": False, "buttons": [], "wrap": True}
    gr.Markdown("## Experiments")
    overview = gr.Dataframe(headers=["Name", "Arms", "Progress", "Not started"], **table_options)
    failures = gr.Dataframe(headers=["Experiment", "Study", "Arm", "Failure"], visible=False, **table_options)
    with gr.Row(equal_height=True):
        selected = gr.Dropdown([], label="Experiment", filterable=False, container=False)
        resume = gr.Button("Resume generation", size="sm", scale=0)
        delete = gr.Button("Delete if unanswered", size="sm", scale=0)
    timer = gr.Timer(_POLL_INTERVAL_SECONDS, active=False)
    progress = [overview, failures, timer]

    gr.Markdown("## New experiment\nThe protocol cannot be changed afterwards.")
    with gr.Row():
        name = gr.Textbox(label="Name", max_lines=1)
        drafts_per_arm = gr.Number(1, label="Drafts per arm", precision=0)
        readers_per_study = gr.Number(0, label="Readers per study (0 means all)", precision=0)
    with gr.Row():
        models = gr.CheckboxGroup([], label="Models", info="Each is an arm.")
        rules = gr.CheckboxGroup(list(map(str, Rule)), label="Selection rules", info="Each is an arm of every model.")
        readers = gr.CheckboxGroup([], label="Readers", info="With none, any reader may answer.")
    options = gr.CheckboxGroup(
        [(label, key) for key, label in _OPTIONS.items()], value=["merge_paraphrases"], label="Options"
    )
    files = create_component("experiment-files", events=["create"])

    @shell.listen(shell.on_update("experiments"), outputs=[models, readers, selected, *progress], access=Access.ADMIN)
    def load_form(caller: Caller) -> tuple[Any, ...]:
        model_names = [drafter.generator.info.name for drafter in caller.context.models.drafters]
        reader_names = [user.name for user in caller.store.users.list_all()]
        return gr.CheckboxGroup(model_names), gr.CheckboxGroup(reader_names), *_list_experiments(caller)

    @shell.listen(timer.tick, outputs=progress, access=Access.ANY)
    def poll_progress(caller: Caller) -> tuple[Any, ...]:
        """The timer outlives a change to the blinded tab."""
        is_allowed = caller.reader.is_admin and not caller.reader.is_blinded
        return _show_progress(caller) if is_allowed else (gr.skip(), gr.skip(), gr.Timer(active=False))

    @shell.listen(resume.click, [selected], progress, Access.ADMIN)
    def resume_generation(caller: Caller, experiment_name: str | None) -> tuple[Any, ...]:
        caller.context.experiment_runner.start(caller.store.experiments.get(_require_selection(experiment_name)))
        return _show_progress(caller)

    @shell.listen(delete.click, [selected], [selected, *progress], Access.ADMIN)
    def delete_experiment(caller: Caller, experiment_name: str | None) -> tuple[Any, ...]:
        caller.store.experiments.delete(_require_selection(experiment_name), caller.reader.name)
        return _list_experiments(caller)

    fields = [name, models, rules, readers, readers_per_study, drafts_per_arm, options]
    listen_options = {"trigger_mode": "once", "show_progress": "full", "show_progress_on": [overview]}

    @shell.listen(files.create, fields, [shell.bus, selected, *progress], Access.ADMIN, **listen_options)
    def create(caller: EventCaller, *values: Any) -> tuple[Any, ...]:
        try:
            experiment = _create_from_form(caller, *values)
        except InputError as error:
            # Unlike a toast, this notice stays while the admin corrects the row that it names.
            return emit("warn", str(error)), *_list_experiments(caller)
        caller.context.experiment_runner.start(experiment)
        return emit("notify", f"Created {experiment.name}."), *_list_experiments(caller)


def _create_from_form(
    caller: EventCaller,
    name: str,
    model_names: list[str],
    rules: list[str],
    readers: list[str],
    readers_per_study: int | None,
    drafts_per_arm: int | None,
    options: list[str],
) -> Experiment:
    """The event holds the names and upload tokens of the files, as `studies` and `drafts`."""
    context, actor = caller.context, caller.reader.name
    study_files, draft_files = (
        [(file["name"], context.uploads.pop(actor, file["token"])) for file in files]
        for files in (caller.event.studies, caller.event.drafts)
    )
    for model_name in model_names:
        destination = context.models.get(context.models.get_index(model_name)).generator.info.destination
        if destination and "send_pixels" not in options:
            raise InputError(f"{model_name} runs at {destination}; allow hosted models to receive the films.")
    sources = {model_name: ModelSource(served_name=model_name) for model_name in model_names}
    arms = build_model_arms(sources, list(map(Rule, rules))) + [REFERENCE_ARM] * ("reference_arm" in options)
    switches: dict[str, Any] = {
        key: key in options for key in ("merge_paraphrases", "show_reference", "reveal_selection")
    }
    protocol = Protocol(tuple(arms), tuple(readers), readers_per_study or None, drafts_per_arm or 0, **switches)
    with ExitStack() as stack:
        if study_files:
            selection = stack.enter_context(open_uploaded_manifest(study_files[0][1]))
        else:
            selection = list_worklist_studies(caller.store, ())
        drafts_paths = stack.enter_context(open_uploaded_drafts(draft_files))
        return create_experiment(caller.store, (name or "").strip(), protocol, selection, drafts_paths, actor)


def _require_selection(name: str | None) -> str:
    if not name:
        raise InputError("Select an experiment first.")
    return name


def _list_experiments(caller: Caller) -> tuple[Any, ...]:
    names = [each.name for each in caller.store.experiments.list_all() if each.id != DEFAULT_EXPERIMENT]
    return gr.Dropdown(choices=names, value=names[-1] if names else None), *_show_progress(caller)


def _show_progress(caller: Caller) -> tuple[Any, ...]:
    # Read first, so that a run that ends during this call is polled once more.
    running_ids, errors = caller.context.experiment_runner.get_status()
    rows, failures = [], []
    for experiment in caller.store.experiments.list_all():
        progress, arms = get_progress(caller.store, experiment), experiment.protocol.arms
        status = format_progress(progress) + (", generating…" if experiment.id in running_ids else "")
        idle_readers = ", ".join(row.reader for row in progress.readers if row.assigned and not row.answered)
        rows.append([experiment.name, ", ".join(arm.name for arm in arms) or "the first model", status, idle_readers])
        failures += [[experiment.name, "all", "all", errors[experiment.id]]] if experiment.id in errors else []
        failures += [[experiment.name, row.study_number, row.arm, row.error] for row in progress.generation.failures]
    return rows, gr.Dataframe(failures, visible=bool(failures)), gr.Timer(active=bool(running_ids))


TAB = Tab("experiments", "Experiments", build_tab, Access.ADMIN)
