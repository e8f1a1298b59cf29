"""Review, with the served model and real films. No test depends on the model's wording."""

import re

import pytest
from playwright.sync_api import expect

from tests.app.ui.serving import build_chest_film, wait_until
from tests.browser.actions import check_layout, get_button, upload_films, wait_for_chosen_card

pytestmark = pytest.mark.browser

WATCH_GROWTH = """() => {
  window.lengths = [];
  new MutationObserver(() => {
    const text = (card) => [...card.querySelectorAll(".text, .tail")].map((part) => part.textContent).join("");
    lengths.push([...document.querySelectorAll(".card")].map((card) => text(card).length));
  }).observe(document.getElementById("boards"), { subtree: true, childList: true, characterData: true });
}"""


@pytest.fixture
def film(shared):
    return lambda name: (shared / "data/dicom" / name).read_bytes()


def test_a_clinician_works_through_a_list(served_page, film):
    upload_films(served_page, film("chest_dx_1.dcm"), film("ct.dcm"), build_chest_film())
    expect(served_page.locator("#notices")).to_contain_text("CT")
    get_button(served_page.locator("#notices .is-error"), "Dismiss").click()
    chosen = wait_for_chosen_card(served_page)
    expect(served_page.locator(".tally")).to_contain_text("not a probability")

    levels = served_page.locator(".levels")
    expect(levels).to_contain_text("W ")
    before, canvas = levels.inner_text(), served_page.locator("canvas")
    canvas.drag_to(canvas, source_position={"x": 200, "y": 200}, target_position={"x": 300, "y": 260})
    expect(levels).not_to_have_text(before)
    served_page.keyboard.press("r")
    expect(levels).to_have_text(before)

    chosen.locator(".text").first.click()
    expect(served_page.locator("#inspection mark").first).to_be_visible()
    check_layout(served_page)
    served_page.keyboard.press("Escape")
    pruned = served_page.get_by_role("article", name=served_page.locator("[data-status=pruned] h3").first.inner_text())
    get_button(pruned, "Finish").click()
    expect(pruned).to_have_attribute("data-status", re.compile("complete|truncated"))
    get_button(pruned, "Add to the report").first.click()
    expect(served_page.locator("#changes ins").first).to_be_visible()
    served_page.keyboard.press("c")
    expect(served_page.locator("#notices")).to_contain_text("Copied")
    assert re.search("Unreviewed draft.*ot assessed", served_page.evaluate("navigator.clipboard.readText()"))

    served_page.locator("#findings").fill("The lungs are clear.")
    served_page.locator("#impression").fill("Normal chest.")
    served_page.keyboard.press("Control+Enter")
    expect(served_page.locator("#banner")).to_contain_text("ZQ884213")
    wait_for_chosen_card(served_page)
    served_page.locator("#studies button", has_text="Done").click()
    expect(served_page.get_by_text("Review saved")).to_be_visible()


def test_a_dicom_is_drafted_and_reviewed_and_the_review_outlasts_a_kill(served_page, server, film):
    served_page.evaluate(WATCH_GROWTH)
    upload_films(served_page, film("chest_jpeg_no_window.dcm"))
    wait_for_chosen_card(served_page)
    growth = list(zip(*(lengths for lengths in served_page.evaluate("lengths") if len(lengths) == 8), strict=True))
    assert len(growth) == 8 and all(card[-1] > 0 for card in growth)
    assert max(len(set(card)) for card in growth) > 2
    assert (
        served_page.locator(".sentence").count()
        == served_page.locator(".sentence .match", has_text=re.compile(r"CXR\d+")).count()
    )
    expect(served_page.locator("[data-status=pruned]").first).to_contain_text("Pruned at token")
    expect(served_page.locator(".progress").first).to_contain_text(re.compile(r"\d of 8 pruned"))

    other = served_page.locator(".card[data-status=complete]:not(.chosen)").first
    get_button(other, "Prefer").click()
    expect(served_page.get_by_label("Findings", exact=True)).to_have_value(
        re.compile(re.escape(other.locator(".text").first.inner_text()))
    )
    served_page.locator("#findings").fill("The lungs are clear.")
    served_page.get_by_label("Impression").fill("Edited by the reader.")
    get_button(served_page, "Save").click()
    expect(served_page.get_by_text("Review saved")).to_be_visible()

    patient = served_page.locator("#patient").inner_text()
    server.restart()
    served_page.goto(server.url)
    served_page.locator("#studies button", has_text=patient).click()
    expect(served_page.get_by_label("Impression")).to_have_value("Edited by the reader.")
    expect(served_page.get_by_text("Review saved")).to_be_visible()
    wait_for_chosen_card(served_page)


def test_a_finding_links_to_its_region_and_its_frequency_and_is_triaged(served_page):
    page = served_page
    get_button(page, "Sample film").click()
    chosen, region = wait_for_chosen_card(page), page.locator(".region.named").first
    expect(region).to_be_visible()
    expect(page.locator(".frequency").first).to_have_text(re.compile(r"\d+%"))
    expect(page.locator("#checklist")).to_contain_text("unseen films with such a score")
    finding = region.get_attribute("data-findings").split()[0]
    sentence = chosen.locator(f".sentence[data-findings~={finding}]").first
    sentence.hover()
    expect(region).to_have_attribute("data-is-highlighted", "")
    page.locator("#patient").hover()
    box = region.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(chosen.locator("[data-is-highlighted]").first).to_be_visible()
    expect(page.locator("#editor mark[data-is-highlighted]").first).to_be_attached()
    page.locator("canvas").press("+")
    wait_until(lambda: region.bounding_box()["width"] == pytest.approx(1.25 * box["width"], abs=1))
    page.keyboard.press("g")
    expect(region).to_be_hidden()
    page.locator("#patient").hover()
    expect(page.locator("#studies .triage")).to_contain_text("?")
