"""Text goes to the patient, the reader and the draft that it was written for."""

import re
import time

import pytest
from playwright.sync_api import expect
from pydicom.uid import generate_uid

from tests.app.ui.serving import build_chest_film
from tests.browser.actions import (
    add_accounts,
    build_zip,
    export_records,
    get_button,
    get_study_id,
    hold_requests,
    import_patients,
    open_study,
    save_revision,
    select_tab,
    sign_in,
    upload_films,
    wait_for_chosen_card,
)

pytestmark = pytest.mark.browser


def build_film_pair():
    """An unlabelled film, and a PA film of the same study with other pixels."""
    uid = generate_uid()
    return build_chest_film(StudyInstanceUID=uid, ViewPosition=""), build_chest_film(
        1, StudyInstanceUID=uid, ViewPosition="PA"
    )


@pytest.mark.parametrize("film_count", [1, 7])
def test_an_import_leaves_the_reader_typing_in_the_open_study(scripted, film_count):
    page = scripted
    import_patients(page, "First")
    release = hold_requests(page, "/api/films")
    upload_films(
        page, build_zip(*(build_chest_film(PatientName=f"Later{n}") for n in range(film_count))), name="more.zip"
    )
    page.locator("#findings").fill("A small ")
    release()
    expect(page.locator("#notices")).to_contain_text(re.compile(rf"{film_count} films? added"))
    page.keyboard.type("apical pneumothorax.")
    expect(page.locator("#patient")).to_have_text("First")
    expect(page.locator("#findings")).to_have_value("A small apical pneumothorax.")
    get_button(page, "Open").click()
    expect(page.locator("#patient")).to_have_text("Later0")


def test_a_film_that_joins_the_open_study_leaves_the_focus_in_the_report(scripted):
    page, (first, second) = scripted, build_film_pair()
    upload_films(page, first)
    wait_for_chosen_card(page)
    page.locator("#findings").fill("A small ")
    upload_films(page, second)
    expect(page.locator("figcaption")).to_contain_text(["Frontal · not seen", "Film · seen"])
    page.keyboard.type("effusion.")
    expect(page.locator("#findings")).to_have_value("A small effusion.")
    for label, visible_count in (("Show Film", 1), ("Show all", 2), ("Show Frontal", 1)):
        get_button(page, label).click()
        expect(page.locator("figure:visible")).to_have_count(visible_count)


def test_a_slow_accept_does_not_move_a_reader_who_has_opened_another_study(scripted):
    page = scripted
    import_patients(page, "First", "Second", "Third")
    release = hold_requests(page, "save_review")
    page.keyboard.press("a")
    page.locator("#studies button", has_text="Second").click()
    release()
    expect(page.locator("#studies li").first).to_contain_text("Done")
    expect(page.locator("#patient")).to_have_text("Second")


def test_the_text_of_a_second_window_is_offered_only_in_its_own_study(scripted, store):
    page = scripted
    import_patients(page, "First", "Second")
    store.edits.save(get_study_id(page), "reader", {"findings": "Other window.", "impression": ""}, 0)
    page.locator("#findings").fill("This window.")
    expect(page.locator("#report-state")).to_contain_text("Kept in this tab only")
    page.reload()
    expect(get_button(page, "Use this window's")).to_be_visible()
    open_study(page, "Second")
    expect(get_button(page, "Use this window's")).to_be_hidden()
    open_study(page, "First")
    get_button(page, "Use this window's").click()
    expect(page.locator("#findings")).to_have_value("This window.")
    get_button(page, "Undo").click()
    expect(page.locator("#findings")).to_have_value("Other window.")


def test_an_answer_is_refused_once_another_reader_has_signed_in(scripted, store):
    page = scripted
    add_accounts(store, "ann", "bob")
    sign_in(page, page.url, "ann")
    select_tab(page, "Annotate")
    upload_films(page, build_chest_film())
    expect(page.locator("#options .card")).to_have_count(7)
    sign_in(page.context.new_page(), page.url, "bob")
    get_button(page.locator("#options .card").first, "Prefer").click()
    get_button(page, "Save").click()
    expect(page.locator("#notices")).to_contain_text("opened for another reader")
    assert export_records(store) == [] and store.annotations.get_task(get_study_id(page), "bob").edit is None


@pytest.mark.parametrize("device", ["keyboard", "mouse"])
def test_a_second_press_of_accept_does_not_accept_the_next_study(clock, scripted, store, device):
    page = scripted
    import_patients(page, "First", "Second")
    open_study(page, "Second")
    wait_for_chosen_card(page)
    open_study(page, "First")
    wait_for_chosen_card(page)
    box = page.locator("#accept").bounding_box()
    # The page's timers stand still, so that the second press is early however slow the machine is.
    clock.pause_at(time.time() + 600)
    for _ in range(2):
        page.keyboard.press("a") if device == "keyboard" else page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page.locator("#patient")).to_have_text("Second")
        expect(page.locator("#save")).to_be_enabled()
    assert [record["study_number"] for record in export_records(store)] == [1]
    clock.resume()
    page.locator("#accept").click()
    expect(page.get_by_text("Review saved")).to_be_visible()


def test_a_withdrawn_review_leaves_the_exports_and_the_worklist_and_its_text_stays(scripted, store):
    page = scripted
    import_patients(page, "First")
    page.locator("#impression").fill("My words.")
    save_revision(page)
    get_button(page, "Withdraw").click()
    get_button(page, "Withdraw the review").click()
    expect(page.locator("#studies li")).to_contain_text("Editing")
    assert export_records(store) == []
    page.reload()
    expect(page.locator("#impression")).to_have_value("My words.")
    expect(get_button(page, "Export")).to_be_disabled()
    save_revision(page, revision=2)


def test_annotate_labels_the_film_that_the_blinded_run_saw(scripted):
    page, (first, second) = scripted, build_film_pair()
    select_tab(page, "Annotate")
    upload_films(page, first)
    expect(page.locator("#options .card")).to_have_count(7)
    upload_films(page, second)
    expect(page.locator("figcaption")).to_have_count(2)
    page.reload()
    expect(page.locator("#options .card")).to_have_count(7)
    expect(page.locator("figcaption")).to_contain_text(["Film · seen", "Frontal · not seen"])
