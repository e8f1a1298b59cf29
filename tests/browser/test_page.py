"""Behaviour that needs a scripted model."""

import io
import re

import numpy as np
import pydicom
import pytest
from PIL import Image
from playwright.sync_api import expect

from sdr_app.services.pacs import PacsClient
from sdr_app.store.users import User
from sdr_core.errors import ServiceError
from sdr_core.generators.endpoint import encode_request_image
from tests.app import servers
from tests.app.ui.serving import build_chest_film, build_context, serve_app, wait_until
from tests.browser.actions import (
    change_settings,
    check_layout,
    get_button,
    select_tab,
    upload_films,
    wait_for_chosen_card,
)

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"


def test_streaming_keeps_scroll_and_selection_and_a_reload_loses_nothing(scripted, model):
    page = scripted
    check_layout(page)
    page.set_viewport_size({"width": 1024, "height": 600})
    model.unpaused.clear()
    upload_films(page, build_chest_film())
    expect(page.locator(".sentence").first).to_be_visible()
    page.reload()
    page.locator(".text").first.select_text()
    page.locator("#boards .scroller").evaluate("cards => (cards.scrollTop = 40)")
    model.unpaused.set()
    wait_for_chosen_card(page)
    assert page.evaluate("getSelection().toString()") == "The lungs are clear."
    assert page.locator("#boards .scroller").evaluate("cards => cards.scrollTop") == 40 and len(model.films) == 1

    page.get_by_label("Impression").fill("Typed just before a reload")
    page.reload()
    expect(page.get_by_label("Impression")).to_have_value("Typed just before a reload")


def test_stop_ends_the_run_and_a_draft_can_still_be_saved(scripted, model):
    model.unpaused.clear()
    upload_films(scripted, build_chest_film())
    expect(scripted.locator(".sentence").first).to_be_visible()
    get_button(scripted, "Stop").click()
    expect(scripted.locator(".progress").first).to_contain_text("Stopped")
    wait_until(lambda: model.open_count == 0)
    scripted.keyboard.press("1")
    get_button(scripted, "Save").click()
    expect(scripted.get_by_role("dialog")).to_contain_text("The Impression section is empty.")
    get_button(scripted, "Save anyway").click()
    expect(scripted.get_by_text("Review saved")).to_be_visible()


def test_settings_shape_the_next_run_and_earlier_runs_stay(scripted):
    upload_films(scripted, build_chest_film())
    wait_for_chosen_card(scripted)
    get_button(scripted, "Settings").click()
    settings = scripted.locator("#settings")
    expect(settings.get_by_label("Compare with")).to_have_value("no other model")
    settings.get_by_role("spinbutton", name="Drafts (K)").fill("3")
    settings.get_by_label("Seed").fill("5")
    settings.get_by_label("off").check()
    check_layout(scripted)
    scripted.keyboard.press("Escape")
    get_button(scripted, "Draft").click()
    expect(scripted.locator("#runs option:checked")).to_contain_text("K 3 · seed 5 · unpruned")
    expect(scripted.locator(".card")).to_have_count(3)
    scripted.get_by_label("Stored runs").select_option(index=1)
    expect(scripted.locator(".card")).to_have_count(8)


def test_an_edit_outlasts_a_database_that_is_down(scripted, store, monkeypatch):
    def raise_error(*_, **__):
        raise ServiceError("The database is down.")

    upload_films(scripted, build_chest_film())
    wait_for_chosen_card(scripted)
    with monkeypatch.context() as patch:
        patch.setattr(store.edits, "save", raise_error)
        patch.setattr(store.reviews, "save", raise_error)
        scripted.get_by_label("Impression").fill("Hard-won words.")
        get_button(scripted, "Save").click()
        expect(scripted.locator("#notices")).to_contain_text("The database is down.")
        scripted.reload()
        expect(scripted.locator("#report-state")).to_contain_text("Kept in this tab only")
    get_button(scripted, "Save").click()
    expect(scripted.get_by_text("Review saved")).to_be_visible()
    assert store.reviews.list_revisions(scripted.url.split("=")[1], "reader")[-1].impression == "Hard-won words."


def test_markup_stays_text(scripted, model):
    page = scripted
    model.script = (f"Findings: A mass {MARKUP} is seen.\nImpression: Mass.",)
    upload_films(page, build_chest_film(PatientName=MARKUP, PatientID=MARKUP), b"not a film", name=MARKUP)
    wait_for_chosen_card(page).locator(".text").first.click()
    page.get_by_label("Impression").fill(MARKUP)
    for part in ("#banner", "#studies", "#notices", "#boards", "#inspector", "#changes"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    assert page.locator("#room img").count() == 0
    select_tab(page, "Annotate")
    expect(page.locator("#options")).to_contain_text(MARKUP)
    page.get_by_label("Comment").fill(f"</textarea>{MARKUP}")
    page.reload()
    expect(page.get_by_label("Comment")).to_have_value(f"</textarea>{MARKUP}")
    assert page.locator("#room img").count() == 0


def test_the_viewer_tells_apart_values_that_eight_bits_would_merge(scripted):
    """Left to right: black, two values one step apart, white. The gate refuses it, and it can still be viewed."""
    png = io.BytesIO()
    Image.fromarray(np.array([0, 32767, 32768, 65535], np.uint16).repeat(64)[None].repeat(256, 0)).save(png, "PNG")
    upload_films(scripted, png.getvalue())
    expect(scripted.locator(".levels")).to_contain_text("W ")
    canvas = scripted.locator("canvas")
    greys = """canvas => [-3, -1, 1, 3].map((eighths) =>
        canvas.getContext("2d").getImageData(canvas.width / 2 + (eighths * canvas.height) / 8, 99, 1, 1).data[0])"""
    assert canvas.evaluate(greys) == pytest.approx([0, 127.5, 127.5, 255], abs=0.5)
    canvas.evaluate("canvas => { for (let i = 0; i < 250; i++) canvas.onkeydown({ key: 'ArrowLeft' }); }")
    expect(scripted.locator(".levels")).to_contain_text("W 1 ")
    assert canvas.evaluate(greys) == [0, 0, 255, 255]
    scripted.keyboard.press("i")
    wait_until(lambda: canvas.evaluate(greys) == [255, 255, 0, 0])


def test_a_refused_film_is_overridden_and_a_hosted_model_is_compared_after_consent(scripted, hosted):
    page = scripted
    upload_films(page, build_chest_film(BodyPartExamined="KNEE"))
    page.get_by_role("button", name="Override").click()
    wait_for_chosen_card(page)
    expect(page.locator("#film-notices")).to_contain_text("Overridden by reader")

    change_settings(page, rival=1)
    get_button(page, "Draft").click()
    with page.expect_response(re.compile("/outgoing/")) as shown:
        get_button(page, "Check what would be sent").click()
    expect(page.get_by_role("dialog")).to_contain_text("Send this image to models.example.org?")
    check_layout(page)
    assert hosted.films == []
    get_button(page, "Send and draft").click()
    expect(page.locator(".board .chosen")).to_have_count(2)
    assert page.request.get(shown.value.url).body() == encode_request_image(*hosted.films)


@pytest.mark.services
def test_a_reader_signs_in_imports_from_the_pacs_and_sends_a_report_back(page, store, model, require):
    require(servers.program("Orthanc") and servers.ORTHANC_PLUGIN.exists(), "Orthanc with its DICOMweb plug-in")
    store.users.add(User("admin", True), "a long password", "test")
    with servers.orthanc() as pacs_url, serve_app(build_context(store, model, pacs=PacsClient(pacs_url))) as url:
        PacsClient(pacs_url).send(pydicom.dcmread(io.BytesIO(build_chest_film())))
        page.goto(url)
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill("a long password")
        page.keyboard.press("Enter")
        get_button(page, "PACS").click()
        page.get_by_label("Patient ID").fill("ZQ884213")
        get_button(page, "Search").click()
        page.locator("#pacs").get_by_text("Import").last.click()
        wait_for_chosen_card(page)
        get_button(page, "Save").click()
        get_button(page, "Export").click()
        get_button(page, "Send SR to the PACS").click()
        expect(page.locator("#notices")).to_contain_text("The PACS has the report")
        get_button(page, "PACS").click()
        get_button(page, "Search").click()
        expect(page.locator("#pacs")).to_contain_text("SR")
        page.keyboard.press("Escape")

        get_button(page, "Delete").click()
        get_button(page, "Delete the study").click()
        expect(page.locator("#position")).to_have_text("0 studies")
        get_button(page, "Sign out").click()
        expect(page.get_by_label("Password")).to_be_visible()
