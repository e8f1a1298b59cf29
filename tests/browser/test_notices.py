"""Notices say what is true now, and name no patient while the patient is hidden."""

import pytest
from playwright.sync_api import expect

from tests.app.ui.serving import build_chest_film
from tests.browser.actions import (
    API_PATTERN,
    build_zip,
    get_button,
    import_patients,
    save_revision,
    upload_films,
    wait_for_chosen_card,
)

pytestmark = pytest.mark.browser


def test_hide_patient_covers_notices_the_filter_and_other_tabs(scripted):
    page = scripted
    import_patients(page, "Zqname")
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    for tab in (page, other_tab):
        upload_films(tab, b"not a film", name="Zqname.dcm")
        expect(tab.locator("#notices")).to_contain_text("Zqname.dcm")
        tab.get_by_label("Filter the worklist").fill("Zqname")
    get_button(page, "Hide patient").click()
    for tab in (page, other_tab):
        expect(tab.locator("#room")).not_to_contain_text("Zqname")
        expect(tab.get_by_label("Filter the worklist")).to_have_value("")
    upload_films(page, b"not a film", b"nor this", name="Zqname.png")
    expect(page.locator("#notices")).to_contain_text("hidden): The file is not a DICOM, PNG or JPEG image.\nA file")
    get_button(other_tab, "Show patient").click()
    expect(page.locator("#notices")).to_contain_text("Zqname.png")


@pytest.mark.parametrize("method", ["chosen", "dropped"])
def test_a_bad_file_in_a_folder_is_named_with_its_path(scripted, tmp_path, method):
    page = scripted
    (directory := tmp_path / "export/series2").mkdir(parents=True)
    (directory / "IM0001").write_text("Not a film.")
    expect(get_button(page, "Folder")).to_be_visible()
    if method == "chosen":
        with page.expect_file_chooser() as chooser:
            get_button(page, "Folder").click()
        chooser.value.set_files(directory.parent)
    else:
        session = page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(directory.parent)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": kind, "x": 700, "y": 400, "data": data})
    expect(page.locator("#notices")).to_contain_text("export/series2/IM0001: ")


def test_films_that_are_stored_already_are_not_counted_as_added(scripted):
    films = [build_chest_film() for _ in range(3)]
    upload_films(scripted, build_zip(*films[:2]), name="films.zip")
    expect(scripted.locator("#notices")).to_contain_text("2 films added")
    upload_films(scripted, build_zip(*films), name="films.zip")
    expect(scripted.locator("#notices")).to_contain_text("2 films already in the worklist, 1 film added")


def test_the_notice_of_an_outage_ends_with_the_outage(scripted):
    page = scripted
    import_patients(page, "First")
    page.route(API_PATTERN, lambda route: route.abort("connectionrefused"))
    get_button(page, "Save").click()
    get_button(page, "Draft").click()
    expect(page.locator("#notices")).to_contain_text("The server does not answer")
    page.unroute(API_PATTERN)
    expect(page.locator("#room")).not_to_contain_text("does not answer")
    get_button(page, "Draft").click()
    wait_for_chosen_card(page)
    save_revision(page)
