"""Results: an experiment's statistics and plots, the review statistics, and the research exports."""

from typing import Any

import gradio as gr

from sdr_app.services.experiments.measures import compute_missing_measures
from sdr_app.services.experiments.plots import TEMPLATES, render_plots
from sdr_app.services.experiments.results import compute_experiment_results
from sdr_app.services.experiments.tables import TABLE_NOTES, Table, build_tables, format_summary
from sdr_app.services.results import compute_review_results
from sdr_app.store.protocols import DEFAULT_EXPERIMENT
from sdr_app.ui.shell import Shell, Tab
from sdr_app.web.access import Access, Caller

_EXPORTS = {"CSV": "csv", "JSONL": "jsonl", "Preference pairs": "pairs"}
_NOTES = TABLE_NOTES | {"Reviews": "Reviews belong to no experiment. The edit distance is from draft to saved report."}


def build_tab(shell: Shell) -> None:
    with gr.Row(equal_height=True):
        name = gr.Dropdown([DEFAULT_EXPERIMENT], value=None, label="Experiment", filterable=False)
        summary = gr.Textbox(label="Summary", interactive=False, scale=3, elem_id="summary")
    _build_exports(name)
    measure = gr.Button("Compute automatic measures", size="sm", visible=False)
    plots = gr.HTML(css_template=TEMPLATES.get_template("plot.css").render(), apply_default_css=False)
    tables = [
        gr.Dataframe(label=f"{title}. {note}", type="array", interactive=False, buttons=[], wrap=True, visible=False)
        for title, note in _NOTES.items()
    ]
    outputs = [summary, measure, plots, *tables]

    @shell.listen(shell.on_update("results"), [name], [name, *outputs], Access.ADMIN)
    def list_experiments(caller: Caller, selected: str | None) -> tuple[Any, ...]:
        names = [experiment.name for experiment in caller.store.experiments.list_all()]
        selected = selected if selected and selected in names else names[-1]
        return gr.Dropdown(choices=names, value=selected), *show_results(caller, selected)

    shell.listen(name.input, [name], outputs, Access.ADMIN)(show_results)

    @shell.listen(measure.click, [name], outputs, Access.ADMIN, trigger_mode="once", show_progress="full")
    def compute_measures(caller: Caller, selected: str) -> tuple[Any, ...]:
        store = caller.store
        compute_missing_measures(store, store.readings.get_experiment_record(store.experiments.get(selected)))
        return show_results(caller, selected)


def show_results(caller: Caller, name: str) -> tuple[Any, ...]:
    results = compute_experiment_results(caller.store, caller.store.experiments.get(name))
    tables = {table.title: table for table in (*build_tables(results), _build_review_table(caller)) if table.rows}
    frames = [
        gr.Dataframe({"headers": table.header, "data": table.rows}, visible=True)
        if (table := tables.get(title))
        else gr.Dataframe(visible=False)
        for title in _NOTES
    ]
    return format_summary(results), gr.Button(visible=results.unmeasured_count > 0), str(render_plots(results)), *frames


def _build_exports(name: gr.Dropdown) -> None:
    with gr.Row():
        report = gr.Button("HTML report", variant="primary", size="sm", scale=0)
        report.click(None, name, js="(name) => { sdr.download(`report?${new URLSearchParams({ name })}`) }")
        buttons = {kind: gr.Button(label, size="sm", scale=0) for label, kind in _EXPORTS.items()}
        is_filtered = gr.Checkbox(label="Export only this experiment", container=False)
        paraphrases = gr.Checkbox(label="Keep pairs of paraphrases", container=False)
    query = "new URLSearchParams({ include_paraphrases, ...(isFiltered && { experiment }) })"
    for kind, button in buttons.items():
        script = f"(experiment, isFiltered, include_paraphrases) => {{ sdr.download(`exports/{kind}?${{{query}}}`) }}"
        button.click(None, [name, is_filtered, paraphrases], js=script)


def _build_review_table(caller: Caller) -> Table:
    rows = [
        (
            row.reader,
            f"{row.review_count:,}",
            f"{row.unedited_count:,}",
            "n/a" if row.edit_distance is None else f"{row.edit_distance:.2f}",
            f"{row.median_seconds:.0f}",
        )
        for row in compute_review_results(caller.store)
    ]
    return Table("Reviews", ("Reader", "Reviews", "Unedited", "Mean edit distance", "Median seconds"), rows)


TAB = Tab("results", "Results", build_tab, Access.ADMIN)
