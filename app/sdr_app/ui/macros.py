"""The form in which a reader keeps their text macros."""

from typing import Any

import gradio as gr

from sdr_app.ui.shell import Shell, emit
from sdr_app.web.access import Caller

_HELP = "Type `.name` and Tab in the report to insert a macro. Tab then moves through its `[a/b/c]` and `[]` fields."


def build_macro_form(shell: Shell) -> None:
    with gr.Column(elem_id="macros", elem_classes="popover"):
        gr.Markdown(_HELP)
        names = gr.Radio(label="Your macros", visible=False)
        name = gr.Textbox(label="Macro name", placeholder="eff", max_lines=1)
        text = gr.Textbox(label="Macro text", placeholder="There is a [small/moderate/large] effusion.", lines=3)
        with gr.Row():
            delete, save = (gr.Button(f"{verb} macro", size="sm", min_width=90) for verb in ("Delete", "Save"))
            insert = gr.Button("Insert", size="sm", variant="primary", min_width=90)
    outputs = [names, shell.bus]

    shell.listen(shell.session.open_macros, outputs=outputs)(_list_macros)

    @shell.listen(save.click, [name, text], outputs)
    def save_macro(caller: Caller, name: str | None, text: str | None) -> tuple[Any, ...]:
        caller.store.macros.save(caller.reader.name, name or "", text or "")
        return _list_macros(caller)

    @shell.listen(delete.click, [name], outputs)
    def delete_macro(caller: Caller, name: str | None) -> tuple[Any, ...]:
        caller.store.macros.delete(caller.reader.name, (name or "").strip())
        return _list_macros(caller)

    names.input(None, names, [name, text], js="(name) => [name, sdr.state.macros.get(name)]")
    insert.click(None, text, js="(text) => { sdr.emit('insert-macro', text) }")


def _list_macros(caller: Caller) -> tuple[Any, ...]:
    choices = [macro.name for macro in caller.store.macros.list_for_reader(caller.reader.name)]
    return gr.Radio(choices, value=None, visible=bool(choices)), emit("macros-changed")
