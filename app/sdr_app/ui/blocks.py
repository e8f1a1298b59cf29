"""The Blocks app: the shared components, the tabs and the API, mounted on FastAPI."""

import os
from pathlib import Path

import gradio as gr
from fastapi import FastAPI
from fastapi.middleware import Middleware
from fastapi.staticfiles import StaticFiles

from sdr_app.services.context import AppContext
from sdr_app.ui.api import build_api
from sdr_app.ui.components.drafts import create_drafts
from sdr_app.ui.components.session import create_session, is_tab_visible
from sdr_app.ui.components.viewer import create_viewer
from sdr_app.ui.components.worklist import create_worklist
from sdr_app.ui.pacs import build_pacs_search
from sdr_app.ui.settings import build_settings
from sdr_app.ui.shell import Shell
from sdr_app.ui.tabs import annotate, demonstrate, experiments, method, results, review
from sdr_app.ui.theme import build_theme
from sdr_app.web.access import Access, Caller
from sdr_app.web.gradio_filter import GradioFilter

TABS = (
    review.TAB,
    demonstrate.TAB,
    method.TAB,
    annotate.TAB,
    experiments.TAB,
    results.TAB,
)

_ROOT = Path(__file__).parent


def build_blocks(context: AppContext) -> gr.Blocks:
    with gr.Blocks(title="SDR", analytics_enabled=False, fill_width=True) as blocks, gr.Column(elem_id="room"):
        bus = gr.HTML(html_template="", js_on_load="watch('value', () => sdr.receive(props.value))", elem_id="bus")
        shell = Shell(context, create_session(TABS), bus)
        create_worklist(context)
        create_viewer()
        with gr.Tabs(elem_id="tabs", overflow_behavior="wrap") as tabs:
            pages = []
            for tab in TABS:
                options = {"elem_id": f"{tab.id}-tab", "render_children": bool(tab.panes)}
                with gr.Tab(tab.label, id=tab.id, elem_classes="tab-page", **options) as page:
                    tab.build(shell)
                pages.append(page)
        create_drafts()
        build_settings(shell)
        if context.pacs:
            build_pacs_search(shell)
        build_api()
        tabs.change(None, js="() => { globalThis.sdr?.emit('tab-selected') }")

        @shell.listen(shell.session.restrict_tabs, outputs=pages, access=Access.ANY)
        def hide_forbidden_tabs(caller: Caller) -> list[gr.Tab]:
            return [gr.Tab(visible=is_tab_visible(tab, caller.reader) or "hidden") for tab in TABS]

    return blocks


def mount_blocks(app: FastAPI, context: AppContext) -> None:
    app.mount("/ui", _Assets(directory=_ROOT))
    links = {"css": "stylesheet", "js": "modulepreload", "svg": "icon"}
    # The shared style sheets come first, so that a component's rules override them.
    head = "".join(
        f'<link rel="{relation}" href="ui/{path.relative_to(_ROOT).as_posix()}">'
        for directory in ("static", "components", "tabs")
        for suffix, relation in links.items()
        for path in sorted((_ROOT / directory).rglob(f"*.{suffix}"))
    )
    gr.mount_gradio_app(
        app,
        build_blocks(context),
        path="",
        app_kwargs={"middleware": [Middleware(GradioFilter)], "openapi_url": None},
        theme=build_theme(),
        head=head,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        show_error=False,
    )


class _Assets(StaticFiles):
    """Serves only the scripts, style sheets and icons under `directory`."""

    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        return super().lookup_path(path) if path.endswith((".js", ".css", ".svg")) else ("", None)
