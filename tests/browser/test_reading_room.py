"""The Review tab's checks, triage, context, tools and layout, with a scripted model."""

import re

import pytest
from playwright.sync_api import expect

from sdr_app.store.screenings import Triage
from tests.app.ui.serving import build_chest_film, wait_until
from tests.browser.actions import (
    check_layout,
    get_button,
    get_study_id,
    import_patients,
    save_revision,
    select_tab,
    upload_films,
    wait_for_chosen_card,
)

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"
SMALLEST_FONT = """() => Math.min(...[...document.querySelectorAll("#room *")]
  .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim()))
  .map((e) => parseFloat(getComputedStyle(e).fontSize)))"""


def draw_line(page, start, end):
    """`start` and `end` are in fractions of the film."""
    box = page.locator(".overlay").first.bounding_box()
    points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end)]
    page.mouse.move(*points[0])
    page.mouse.down()
    page.mouse.move(*points[1])
    page.mouse.up()


def test_a_contradiction_is_marked_stops_accept_once_and_is_recorded(scripted, store):
    page, findings = scripted, scripted.locator("#findings")
    import_patients(page, "First")
    expect(page.locator("#checklist")).to_contain_text("Cardiomegaly")
    expect(page.locator(".region, .frequency")).to_have_count(0)
    findings.fill("The 😀 heart is enlarged. No pneumothorax.")
    get_button(page, "Insert: There is a pneumothorax.").click()
    expect(page.locator("mark.serious").first).to_have_text("No pneumothorax.")
    check_layout(page)
    get_button(page, "Remove").click()
    expect(findings).to_have_value("The 😀 heart is enlarged. There is a pneumothorax.")
    expect(page.locator("#alerts")).to_contain_text("Impression")
    for answer, review_count in (("Cancel", 0), ("Save anyway", 1)):
        page.locator("#accept").click()
        get_button(page, answer).click()
        expect(page.get_by_text("Review saved")).to_have_count(review_count)
    (review,) = store.reviews.list_revisions(get_study_id(page), "reader")
    assert [override.kind for override in review.overrides] == ["critical_omission"]


def test_drafts_are_grouped_with_the_chosen_first_and_pruned_ones_folded(scripted, model):
    page = scripted
    model.script = (model.script[0], *[model.script[1].replace("clear.", "clear XXXX.")] * 7)
    import_patients(page, "First")
    expect(page.locator(".group")).to_contain_text(["Cardiomegaly", "No finding reported"])
    tops = [card.bounding_box()["y"] for card in page.locator(".card").all()]
    assert wait_for_chosen_card(page).bounding_box()["y"] == min(tops) < tops[0]
    expect(page.locator("[data-draft='0'] [data-stance=disagrees]").first).to_contain_text("Heart size is normal.")
    expect(page.locator(".chosen .redacted")).to_be_visible()
    pruned = page.locator("[data-status=pruned]").first
    expect(pruned.locator(".text").first).to_be_hidden()
    pruned.locator(".fold").click()
    expect(pruned.locator(".text").first).to_be_visible()


def test_the_worklist_sorts_and_filters_by_triage_unless_blinded(scripted, store):
    page = scripted
    upload_films(page, *(build_chest_film(PatientName=name) for name in ("Quiet", "Urgent")))
    wait_for_chosen_card(page)
    upload_films(page, build_chest_film(PatientName="Ordered", RequestedProcedurePriority="STAT"))
    expect(page.locator("#banner")).to_contain_text("STAT")
    quiet, urgent, _ = (reading.study for reading in store.readings.iterate_records())
    store.screenings.save(quiet.film.id, "test", Triage((), False))
    store.screenings.save(urgent.film.id, "test", Triage(("pneumothorax",), True))
    page.reload()
    expect(page.locator("#studies li")).to_contain_text([re.compile("Urgent.*Pneumothorax", re.S), "STAT", "Quiet"])
    expect(page.locator("#studies")).not_to_contain_text(re.compile("normal", re.I))
    page.get_by_label("Suspected finding").select_option("pneumothorax")
    expect(page.locator("#studies li")).to_have_count(1)
    select_tab(page, "Annotate")
    expect(page.locator("#studies li")).to_have_count(3)
    expect(page.locator("#worklist")).not_to_contain_text(re.compile("Pneumothorax|STAT"))


def test_the_header_fills_the_report_and_a_prior_opens_beside_the_film(scripted):
    page = scripted
    upload_films(page, build_chest_film(1, StudyDate="20200102"))
    wait_for_chosen_card(page)
    page.locator("#impression").fill("Earlier impression.")
    save_revision(page)
    page.locator("canvas").click()
    header = {"PatientSex": "F", "ReasonForStudy": MARKUP}
    upload_films(page, build_chest_film(StudyDate="20240102", **header))
    expect(page.locator("#indication")).to_have_value(MARKUP)
    expect(page.locator("#banner")).to_contain_text("Female")
    expect(page.locator("#comparison")).to_have_value("Radiograph of 2020-01-02.")
    get_button(page, "Priors (1)").click()
    page.get_by_role("button", name="2020-01-02 PA").click()
    expect(page.locator("#prior")).to_contain_text("Earlier impression.")
    expect(page.locator(".levels")).to_contain_text(["W ", "W "])
    current, prior = page.locator(".overlay").all()
    width = prior.bounding_box()["width"]
    page.locator("canvas").first.press("+")
    wait_until(lambda: min(each.bounding_box()["width"] for each in (current, prior)) > 1.2 * width)
    page.locator("#technique").fill("Portable.")
    get_button(page, "Copy").click()
    expect(page.locator("#notices")).to_contain_text("Copied")
    assert f"INDICATION:\n{MARKUP}\n\nTECHNIQUE:\nPortable." in page.evaluate("navigator.clipboard.readText()")
    assert page.locator("#room img").count() == 0


def test_measurements_and_macros_are_inserted_and_the_view_survives_a_reload(scripted):
    page, findings = scripted, scripted.locator("#findings")
    upload_films(page, build_chest_film(PatientName="Spaced", PixelSpacing=None, ImagerPixelSpacing=[0.5, 1]))
    wait_for_chosen_card(page)
    expect(page.locator(".levels")).to_contain_text("W ")
    findings.fill("")
    get_button(page, "Ruler").click()
    draw_line(page, (0.25, 0.5), (0.75, 0.5))
    # The film is 461 pixels wide, at 1 mm between columns.
    expect(page.locator("#measurement")).to_contain_text(re.compile(r"23[01] mm\. Millimetres are at the detector"))
    get_button(page, "Insert in report").click()
    page.keyboard.type("mass")
    get_button(page, "CTR").click()
    draw_line(page, (0.4, 0.6), (0.8, 0.6))
    draw_line(page, (0.1, 0.7), (0.9, 0.7))
    get_button(page, "Insert in report").click()
    expect(findings).to_have_value(re.compile(r"The mass measures 23[01] mm at the detector\. .* ratio is 0\.50\."))

    get_button(page, "Clear").click()
    get_button(page, "Macros").click()
    page.get_by_label("Macro name").fill("eff")
    page.get_by_label("Macro text").fill(f"A [small/large] [left/right] effusion. {MARKUP}")
    get_button(page, "Save macro").click()
    page.wait_for_function("sdr.state.macros.has('eff')")
    page.keyboard.press("Escape")
    findings.fill(".eff")
    findings.press("Tab")
    page.keyboard.type("tiny")
    page.keyboard.press("Tab")
    get_button(page, "right").click()
    expect(findings).to_have_value(f"A tiny right effusion. {MARKUP}")

    get_button(page, "Draft").click()
    expect(page.locator("#runs option")).to_have_count(2)
    page.get_by_label("Stored runs").select_option(index=1)
    wait_for_chosen_card(page)
    for key in ("+", "ArrowDown", "Shift+ArrowLeft"):
        page.locator("canvas").press(key)
    page.get_by_label("Resize the film").press("ArrowLeft")
    page.wait_for_timeout(200)
    levels, box = page.locator(".levels").inner_text(), page.locator(".overlay").bounding_box()
    page.reload()
    expect(page.locator("#runs option:checked")).to_contain_text("Run 1")
    expect(page.locator(".levels")).to_have_text(levels)
    assert page.locator(".overlay").bounding_box() == box

    upload_films(page, build_chest_film(1, PatientName="Unspaced", PixelSpacing=None, ImagerPixelSpacing=None))
    expect(page.locator("#patient")).to_have_text("Unspaced")
    expect(page.locator(".levels")).to_contain_text("W ")
    page.keyboard.press("m")
    draw_line(page, (0.25, 0.5), (0.75, 0.5))
    expect(page.locator("#measurement")).to_contain_text("pixels. The film has no pixel spacing")


def test_the_film_is_large_the_text_is_legible_and_no_panes_overlap(scripted):
    page = scripted
    import_patients(page, "First")
    expect(page.locator(".levels")).to_contain_text("W ")
    assert page.locator(".overlay").bounding_box()["height"] >= 640 and page.evaluate(SMALLEST_FONT) == 13
    assert page.locator(".sheet").evaluate("sheet => sheet.scrollHeight <= sheet.clientHeight")
    page.set_viewport_size({"width": 1920, "height": 1080})
    wait_until(lambda: page.evaluate(SMALLEST_FONT) > 15)
    page.set_viewport_size({"width": 820, "height": 1000})
    for pane in page.locator("#bar, #banner, #worklist aside, #viewer, #editor, #drafts, [role=tablist]").all():
        assert pane.evaluate("pane => pane.scrollWidth <= pane.clientWidth + 1"), pane
