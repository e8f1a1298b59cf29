import re
import shutil
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.serving import Server, launch_chromium
from sdr_app.store.store import Store
from tests.app.ui.scripted import ScriptedGenerator
from tests.app.ui.serving import build_context, serve_app

# Gradio preloads components that the page does not use, and a sign-in in another tab aborts that.
ABORTED_PRELOAD = re.compile(r"(Unable to preload CSS|Failed to fetch dynamically imported module).*/assets/")
TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def browser(require):
    """Not for the session: while Playwright is open, no other test can run an event loop."""
    require(shutil.which("chromium"), "Chromium")
    with launch_chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Every test also fails on a script error, or on a request to another host."""
    context = browser.new_context(
        viewport={"width": 1440, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(TIMEOUT_MS)
    errors, hosts = [], set()
    context.on("weberror", lambda error: ABORTED_PRELOAD.search(error.error.message) or errors.append(error.error))
    context.on("request", lambda request: hosts.add(urlsplit(request.url.removeprefix("blob:")).hostname))
    # The browser blocks, and only reports, a request that the page's security policy forbids.
    context.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield context.new_page()
    context.close()
    assert errors == [] and hosts <= {"127.0.0.1"}


@pytest.fixture
def clock(page):
    """The page's clock, under the test's control. Request it before a fixture that loads the page."""
    page.clock.install()
    return page.clock


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`sdr serve`, with the served checkpoint."""
    with Server(tmp_path_factory.mktemp("data")) as started:
        yield started


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
def model():
    return ScriptedGenerator()


@pytest.fixture
def hosted():
    return ScriptedGenerator("hosted", "models.example.org")


@pytest.fixture
def blinds_readers():
    return False


@pytest.fixture
def scripted(page, store, model, hosted, blinds_readers):
    """The page, on a server whose drafts a test can script and pause."""
    context = build_context(store, model, hosted, blinds_readers=blinds_readers)
    with serve_app(context) as url:
        context.models.get()
        model.reset()
        page.goto(url)
        yield page
        # `Page.close` has no timeout, and can block forever if the page is reloading, as it does after a 401.
        page.context.close()


@pytest.fixture
def served_page(page, server):
    """The page on the shared server, whose studies are deleted afterwards."""
    page.add_init_script("""localStorage["sdr:settings"] ??= '{"seed": "1"}'""")
    server.create_client().wait_for_models()
    page.goto(server.url)
    expect(page.get_by_text("Research tool")).to_be_visible()
    yield page
    page.context.close()
    client = server.create_client()
    while study_id := client.call("get_worklist")["next"]:
        client.call("delete_study", study_id=study_id)
