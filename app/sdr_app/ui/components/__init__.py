"""Custom `gr.HTML` components. Each directory holds `template.html`, `index.js`, `style.css` and server functions."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gradio as gr
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic import ConfigDict, ValidationError, validate_call
from pydantic_core import to_jsonable_python
from starlette.concurrency import run_in_threadpool

from sdr_app.web.access import Access, Caller, get_status_code
from sdr_core.errors import InputError, SdrError
from sdr_core.reports.vocabulary import FINDINGS

_templates = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters["label"] = lambda finding: FINDINGS[finding].label
# Open-i replaced each identifier, and some ordinary words, with XXXX.
_REDACTION = Markup('<span class="redacted" role="img" aria-label="redacted"></span>')
_templates.filters["redact"] = lambda text: _REDACTION.join(re.split(r"X{4,}", text))


def render_template(template: str, **values: Any) -> str:
    """Render a Jinja template, given by its path under this directory. All values are escaped."""
    return _templates.get_template(template).render(values)


def create_component(
    name: str, server_functions: Sequence[Callable] = (), *, events: Sequence[str] = (), **values: Any
) -> gr.HTML:
    """The component in the directory `name`, with `name` as its element id.

    `values` fill its template. `events` are the custom Gradio events that its script triggers.
    """
    # Gradio finds the names of custom events in the text of `js_on_load`.
    host = f"{{ element, server, props, watch, trigger, events: {list(events)} }}"
    return gr.HTML(
        html_template=render_template(f"{name}/template.html", **values),
        js_on_load=f"import(new URL('ui/static/mount.js', document.baseURI)).then((m) => m.mount('{name}', {host}))",
        server_functions=list(server_functions),
        apply_default_css=False,
        elem_id=name,
        elem_classes="component",
    )


def server_function(access: Access) -> Callable[[Callable], Callable]:
    """Expose `function(caller, **arguments)` to `call(name, arguments)` in JavaScript.

    The arguments are validated against the annotations, and an `SdrError` becomes an `ApiError` in the browser.
    """

    def decorate(function: Callable) -> Callable:
        validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
        invoke = validated if inspect.iscoroutinefunction(function) else partial(run_in_threadpool, validated)

        async def handle(payload: dict[str, Any], request: gr.Request) -> dict[str, Any]:
            try:
                caller = Caller(request, access, **payload["client"])
                return {"result": to_jsonable_python(await invoke(caller, **payload["arguments"]))}
            except ValidationError as error:
                return {"error": describe_validation_error(error), "status": 400}
            except SdrError as error:
                return {"error": str(error), "status": get_status_code(error)}

        handle.__name__ = function.__name__
        return handle

    return decorate


def describe_validation_error(error: ValidationError) -> str:
    first = error.errors()[0]
    cause = first.get("ctx", {}).get("error")
    return str(cause) if isinstance(cause, InputError) else f"{first['loc'][-1]} is not valid: {first['msg']}."
