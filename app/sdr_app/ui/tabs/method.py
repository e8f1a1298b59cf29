"""Method: how two reports give a distance and a reward, how GRPO uses rewards, and the served training curves."""

import json
from collections import defaultdict
from typing import Any

import gradio as gr
import pandas as pd

from sdr_app.services.method import EXAMPLE_DRAFT, EXAMPLE_REFERENCE, sample_group, shuffle_sentences
from sdr_app.ui.components import create_component, render_template
from sdr_app.ui.components.matrix import render_comparison
from sdr_app.ui.shell import Shell, Tab
from sdr_app.web.access import Access, Caller
from sdr_core.drafting.run import Run
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.reports.parser import parse_report
from sdr_core.settings import Cost
from sdr_core.training.curves import read_curves
lazy from sdr_core.training.advantages import score_group

_EXAMPLES = {"Example draft": EXAMPLE_DRAFT, "Example reference": EXAMPLE_REFERENCE}
_COST_CHOICES = [("Clinical cost", Cost.CLINICAL.value), ("Cosine cost (published)", Cost.COSINE.value)]
_CORPUS_CHOICE_COUNT = 10


def build_tab(shell: Shell) -> None:
    group = gr.JSON([], visible=False)
    reference = _build_comparison(shell, group)
    _build_group(shell, group, reference)
    _build_curves()


def _build_comparison(shell: Shell, group: gr.JSON) -> gr.Textbox:
    gr.Markdown("## A report is two sets of sentences")
    sources, texts = [], []
    with gr.Row():
        for label, (source, text) in zip(
            ("A, the draft: choose one, or type below", "B, the reference"), _EXAMPLES.items(), strict=True
        ):
            with gr.Column(), gr.Group():
                sources.append(gr.Dropdown(list(_EXAMPLES), value=source, label=label, allow_custom_value=True))
                texts.append(gr.Textbox(text, label=f"Text of {label[0]}", show_label=False, lines=3, max_lines=8))
    with gr.Row(elem_id="method-actions"):
        cost = gr.Radio(_COST_CHOICES, value=Cost.CLINICAL.value, label="Cost", container=False, scale=3)
        copy, shuffle = (gr.Button(label, size="sm") for label in ("Copy B to A", "Shuffle A's sentences"))
    comparison = create_component("matrix", events=["clear_reports"])
    # The text of A before and after its last shuffle.
    last_shuffle = gr.JSON(["", ""], visible=False)
    inputs = [*texts, cost, last_shuffle]

    def compare(caller: Caller, draft: str, reference: str, cost: str, shuffle: list[str]) -> str:
        if caller.reader.is_blinded:
            return ""
        return render_comparison(draft, reference, Cost(cost), shuffle[0] if draft and draft == shuffle[1] else None)

    # Blinding resets the inputs, so their listeners also run for a blinded reader, and return nothing.
    shell.listen([component.change for component in inputs], inputs, [comparison], Access.ANY)(compare)
    shell.listen(shell.on_update("method"), inputs, [comparison])(compare)
    copy.click(None, texts[1], [texts[0], sources[0]], js="(text) => [text, '']")

    @shell.listen(shuffle.click, [texts[0]], [texts[0], last_shuffle])
    def shuffle_draft(caller: Caller, draft: str) -> tuple[str, list[str]]:
        shuffled = shuffle_sentences(draft)
        return shuffled, [draft, shuffled]

    for trigger in (shell.on_update("method"), group.change):

        @shell.listen(trigger, [group], sources)
        def list_sources(caller: Caller, completions: list[str]) -> list[gr.Dropdown]:
            return [gr.Dropdown(choices=list(_collect_reports(caller, completions))) for _ in sources]

    for source, text in zip(sources, texts, strict=True):

        @shell.listen(source.change, [source, group], [text], Access.ANY)
        def load_report(caller: Caller, name: str, completions: list[str]) -> Any:
            """A `name` that is not among the choices is the id of a corpus report."""
            if not name or caller.reader.is_blinded:
                return gr.skip()
            reports = _collect_reports(caller, completions)
            return reports.get(name) or str(caller.context.models.get().corpus.get_report(name.strip()))

        text.input(None, None, source, js="() => ''")

    defaults = json.dumps([*_EXAMPLES.values(), "", "", ["", ""]])
    comparison.clear_reports(None, None, [*texts, *sources, last_shuffle], js=f"() => {defaults}")
    return texts[1]


def _collect_reports(caller: Caller, completions: list[str]) -> dict[str, str]:
    """Report texts by label: the examples, the open run's drafts, the group, and the corpus reports that match."""
    run = Run.of(caller.store.runs.get_events(caller.run_id, caller.reader.name)) if caller.run_id else None
    drafts, corpus = run.drafts if run else (), caller.context.models.get().corpus
    matched_ids = [sentence.match.report_id for draft in drafts for sentence in draft.sentences]
    report_ids = [
        i for i in dict.fromkeys([*matched_ids, *corpus.report_ids[:_CORPUS_CHOICE_COUNT]]) if i in corpus.report_ids
    ]
    return (
        _EXAMPLES
        | {
            f"Open study, draft {n}{' (pruned)' if draft.status == 'pruned' else ''}": str(draft.report)
            for n, draft in enumerate(drafts, 1)
        }
        | {f"GRPO group, draft {n}": text for n, text in enumerate(completions, 1)}
        | {f"Corpus report {i}": str(corpus.get_report(i)) for i in report_ids[:_CORPUS_CHOICE_COUNT]}
    )


def _build_group(shell: Shell, group: gr.JSON, reference: gr.Textbox) -> None:
    gr.Markdown(
        "## Training compares a group of drafts\n"
        "The served model drafts the sample film several times, and each draft is rewarded against report B. "
        "GRPO makes the drafts above the group's mean more likely: advantage = (reward - mean) / standard deviation."
    )
    table = create_component("group")
    seed = gr.Number(0, precision=0, visible=False)
    resample = gr.Button("Sample another group", size="sm")

    @shell.listen(shell.on_update("method"), [seed], [group, seed], trigger_mode="once")
    def sample_first_group(caller: Caller, previous_seed: int) -> Any:
        is_needed = not previous_seed and not caller.context.models.get().generator.info.destination
        return (sample_group(caller.context, 1), 1) if is_needed else gr.skip()

    @shell.listen(resample.click, [seed], [group, seed], trigger_mode="once")
    def sample_next_group(caller: Caller, previous_seed: int) -> tuple[list[str], int]:
        return sample_group(caller.context, previous_seed + 1), previous_seed + 1

    @shell.listen([group.change, reference.change], [group, reference], [table], Access.ANY)
    def score_completions(caller: Caller, completions: list[str], reference: str) -> Any:
        if not completions or caller.reader.is_blinded:
            return gr.skip()
        scores = score_group(completions, parse_report(reference))
        return render_template("group/table.html", completions=completions, scores=scores)


def _build_curves() -> None:
    checkpoint = Checkpoint.open()
    kept_steps = {record["stage"]: record.get("step") for record in checkpoint.metadata.training}
    stages: dict[str, dict[str, list[tuple[int, float, str]]]] = defaultdict(lambda: defaultdict(list))
    for curve in read_curves(checkpoint):
        name = curve.name.removesuffix("_reward").replace("_", " ")
        stages[curve.stage][curve.title] += [(*point, name) for point in zip(curve.steps, curve.values, strict=True)]
    gr.Markdown(f"## How the checkpoint {checkpoint.metadata.name} was trained")
    for stage, panels in stages.items():
        gr.Markdown(f"**{stage.upper()}**: the weights of step {kept_steps[stage]} were kept.")
        with gr.Row(elem_classes="curves"):
            for title, points in panels.items():
                frame = pd.DataFrame(points, columns=["step", "value", "curve"])
                options = {"y_title": " ", "height": 240, "min_width": 380, "buttons": []}
                gr.LinePlot(frame, "step", "value", color="curve", title=title, **options)


TAB = Tab("method", "Method", build_tab)
