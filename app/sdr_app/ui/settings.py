"""The settings of the next run. They are kept in the browser's `localStorage`."""

import json

import gradio as gr

from sdr_app.ui.shell import Shell
from sdr_app.web.access import Access, Caller
from sdr_core import limits
from sdr_core.settings import Policy, Rule, Settings

NO_MODEL = -1
DEFAULT_SETTINGS = {"model": 0, "rival": NO_MODEL, "seed": ""} | {
    name: getattr(Settings(), name) for name in ("k", "rule", "policy", "margin", "threshold")
}


def build_settings(shell: Shell) -> None:
    with gr.Column(elem_id="settings", elem_classes="popover"):
        fields = {
            "model": gr.Dropdown(label="Model", filterable=False),
            "rival": gr.Dropdown(label="Compare with", filterable=False, visible=False),
            "k": gr.Slider(1, limits.DRAFTS, step=1, label="Drafts (K)", buttons=[]),
            "seed": gr.Textbox(label="Seed", placeholder="random", max_lines=1),
            "rule": gr.Radio([rule.value for rule in Rule], label="Rule"),
            "policy": gr.Radio([policy.value for policy in Policy], label="Pruning"),
            "margin": gr.Number(label="Margin", minimum=0, maximum=1, step=0.001),
            "threshold": gr.Number(label="Threshold", minimum=0, maximum=1, step=0.01),
        }
        restore = gr.Button("Restore defaults", size="sm")
    components = list(fields.values())
    for name, component in fields.items():
        component.change(None, component, js=f"(value) => {{ sdr.emit('setting-changed', ['{name}', value]) }}")
    load_fields = _build_load_script(list(fields))
    restore.click(None, js="() => { sdr.saveSettings(null) }").then(None, None, components, js=load_fields)

    @shell.listen(shell.session.open_settings, outputs=components[:2], access=Access.ANY)
    def list_models(caller: Caller) -> tuple[gr.Dropdown, gr.Dropdown]:
        models = [drafter.generator.info for drafter in caller.context.models.drafters]
        labels = [f"{model.name} (at {model.destination})" if model.destination else model.name for model in models]
        choices = [(label, index) for index, label in enumerate(labels)]
        rivals = [("no other model", NO_MODEL), *choices]
        return gr.Dropdown(choices=choices), gr.Dropdown(choices=rivals, visible=len(models) > 1)

    shell.session.open_settings(None, None, components, js=load_fields)
    list_models.then(None, None, components[:2], js=_build_load_script(["model", "rival"]))


def _build_load_script(names: list[str]) -> str:
    return f"() => {json.dumps(names)}.map((name) => sdr.loadSettings()[name])"
