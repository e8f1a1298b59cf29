"""Browser actions and assertions that several tests share."""

import io
import json
import re
import zipfile

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from sdr_app.exports.files import write_export
from sdr_app.exports.formats import ExportFormat
from sdr_app.store.users import User
from tests.app.ui.serving import build_chest_film

PASSWORD = "a long password"
API_PATTERN = re.compile("/api/|/component_server")


def get_button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def select_tab(page, name):
    page.get_by_role("tab", name=name).click()
    expect(page.locator("#room")).to_have_attribute("data-tab", name.lower())


def upload_films(page, *films, name="film.dcm"):
    expect(get_button(page, "Open files")).to_be_visible()
    files = [{"name": name, "mimeType": "application/dicom", "buffer": film} for film in films]
    page.locator("#files").set_input_files(files)


def build_zip(*films):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for index, film in enumerate(films):
            writer.writestr(f"{index}.dcm", film)
    return archive.getvalue()


def import_patients(page, *names):
    """Import a study for each name, and wait for the first one's drafts."""
    upload_films(page, *(build_chest_film(PatientName=name) for name in names))
    wait_for_chosen_card(page)
    expect(page.locator("#studies li")).to_have_count(len(names))


def open_study(page, name):
    page.locator("#studies button", has_text=name).click()
    expect(page.locator("#patient")).to_have_text(name)


def get_study_id(page):
    return page.url.split("=")[1]


def hold_requests(page, name):
    """Delay the next request to a server function or path. Returns a function that waits for it and releases it."""
    routes = []

    def handle(route):
        request = route.request
        is_function = "component_server" in request.url and request.post_data_json["fn_name"] == name
        routes.append(route) if is_function or request.url.endswith(name) else route.fallback()

    def release():
        while not routes:
            page.wait_for_timeout(20)
        routes.pop().continue_()
        page.unroute(API_PATTERN, handle)

    page.route(API_PATTERN, handle)
    return release


def add_accounts(store, *names, admin=False):
    for name in names:
        store.users.add(User(name, admin), PASSWORD, "test")


def sign_in(page, url, name):
    page.goto(f"{url.split('/#')[0].rstrip('/')}/login")
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(get_button(page, f"Reader: {name}")).to_be_visible()


def save_revision(page, revision=1):
    get_button(page, "Save").click()
    expect(page.get_by_text(f"saved, revision {revision}")).to_be_visible()


def export_records(store):
    file = io.BytesIO()
    write_export(store, ExportFormat.JSONL, file, "test")
    return [json.loads(line) for line in file.getvalue().splitlines()]


def wait_for_chosen_card(page):
    """The chosen card, once there is one."""
    expect(page.locator(".card.chosen")).to_have_count(1)
    return page.locator(".card.chosen")


def change_settings(page, **settings):
    """Set the stored settings directly. `test_settings_shape_the_next_run_and_earlier_runs_stay` covers the form."""
    page.evaluate("sdr.saveSettings", settings)


def check_layout(page):
    """Nothing serious for axe-core, and no scrolling of the page at any width."""
    expect(page.locator("#room")).to_be_visible()
    violations = Axe().run(page).response["violations"]
    serious = [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]
    assert not serious, serious
    for width in (820, 1024, 1440):
        page.set_viewport_size({"width": width, "height": 900})
        size = page.locator("#room").evaluate("room => [room.scrollWidth, room.scrollHeight]")
        assert size == [width, 900], size
