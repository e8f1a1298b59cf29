"""What a tab is, and how its stock components call Python."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

import gradio as gr

from sdr_app.services.context import AppContext
from sdr_app.web.access import Access, Caller
from sdr_core.errors import SdrError


@dataclass(frozen=True)
class Tab:
    id: str
    label: str
    build: Callable[[Shell], None]
    """Creates the tab's components and listeners."""
    access: Access = Access.UNBLINDED
    """Who sees the tab. Each listener and server function checks its own `Access`."""
    panes: tuple[str, ...] = ()
    """The shared components beside it: `worklist`, `viewer`, `drafts`. With none, the tab fills the page."""
    keys: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For the `elem_id` of a stock button, its keyboard shortcut and a description."""


@dataclass(frozen=True)
class Shell:
    context: AppContext
    session: gr.HTML
    bus: gr.HTML
    """As an output, takes the result of `emit`."""

    def on_update(self, tab_id: str) -> Callable:
        """A trigger: the tab was selected, or, while it is selected, the study changed or a run started or ended."""
        return getattr(self.session, f"update_{tab_id}")

    def listen(
        self,
        triggers: Callable | Sequence[Callable],
        inputs: Sequence[gr.Component] = (),
        outputs: Sequence[gr.Component] = (),
        access: Access = Access.UNBLINDED,
        **options: Any,
    ) -> Callable[[Callable], Any]:
        """Like `gr.on`, for `handler(caller, *inputs)`. It checks `access`, and shows an `SdrError` as a toast.

        `caller.event` is the `gr.EventData`. The decorator returns the dependency, for `.then` or `cancels`.
        """

        def decorate(handler: Callable) -> Any:
            def handle(request: gr.Request, event: gr.EventData, client: dict[str, Any], *values: Any) -> Any:
                try:
                    caller = EventCaller(request.request, access, **client)
                    caller.event = event
                    return handler(caller, *values)
                except SdrError as error:
                    # A toast is HTML.
                    raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None

            defaults = {"show_progress": "hidden", "trigger_mode": "always_last", "concurrency_limit": None}
            # `gr.on` does not accept custom events, such as those of `on_update`.
            add_listener = partial(gr.on, triggers) if isinstance(triggers, Sequence) else triggers
            return add_listener(
                handle,
                [self.bus, *inputs],
                list(outputs),
                # The first input is a placeholder for the browser tab's state.
                js=f"(_, ...values) => [sdr.getClientState(), ...values.slice(0, {len(inputs)})]",
                api_visibility="private",
                **defaults | options,
            )

        return decorate


class EventCaller(Caller):
    event: gr.EventData


def emit(name: str, detail: Any = None) -> dict[str, Any]:
    """The value for `Shell.bus` that calls `emit(name, detail)` in the browser."""
    return {"name": name, "detail": detail, "nonce": uuid4().hex}
