"""Demonstrate. The first tests use the served model on the sample film, and the others a scripted model."""

import re

import pytest
from playwright.sync_api import expect

from tests.app.ui.serving import build_chest_film
from tests.browser.actions import check_layout, get_button, select_tab, upload_films

pytestmark = pytest.mark.browser

PRUNED = ".racer:is([data-outcome=trailing], [data-outcome=redundant], [data-outcome=threshold])"


def wait_for_race(page):
    """Wait until the settings can be changed, and the board shows the current ones."""
    expect(page.locator("#race-margin")).to_be_enabled()
    expect(page.locator("#race-board")).to_have_attribute("aria-busy", "false")


def read_prunings(page):
    """The text of each pruned draft, by index. The chart and the summary must show the same drafts."""
    wait_for_race(page)
    rows = page.locator(PRUNED).evaluate_all("rows => rows.map(r => [r.dataset.draft, r.children[1].innerText])")
    crossed = page.locator("#race g[data-outcome]", has_text="✕").evaluate_all("all => all.map(g => g.dataset.draft)")
    assert crossed == [index for index, _ in rows]
    expect(page.locator("#race-pruned")).to_contain_text(f"{len(rows)} of {page.locator('.racer').count()}")
    return dict(rows)


@pytest.fixture
def race(scripted):
    select_tab(scripted, "Demonstrate")
    upload_films(scripted, build_chest_film())
    wait_for_race(scripted)
    return scripted


def test_each_slider_changes_the_prunings_on_the_sample_film(served_page):
    page = served_page
    select_tab(page, "Demonstrate")
    get_button(page, "Sample film").click()
    original = read_prunings(page)
    expect(page.locator("#race-winner")).to_contain_text(re.compile(r"Draft \d wins\. It reports .*lung masses", re.S))
    expect(page.locator("#race-tokens")).to_contain_text("% saved")
    expect(page.locator(".racer[data-outcome=trailing]").first).to_contain_text("against the leader's")

    page.locator("#race-margin").fill("0.05")
    assert read_prunings(page) != original
    expect(page.locator("#race .rule")).to_contain_text("margin of 0.05")

    page.locator("#race-threshold").fill("0.4")
    lenient = read_prunings(page)
    expect(page.locator("#race [name=policy]")).to_have_value("threshold")
    page.locator("#race-threshold").fill("0.01")
    assert len(read_prunings(page)) > len(lenient)

    get_button(page, "Restore").click()
    page.locator("#race-k").fill("2")
    assert read_prunings(page) == {} != original

    get_button(page, "Restore").click()
    assert read_prunings(page) == original
    get_button(page, "Add this draft to the race").click()
    expect(page.locator("[data-kind=off_topic] .racer")).to_contain_text("The invoice is overdue.")
    assert "8" in read_prunings(page)
    check_layout(page)


def test_the_method_tab_scores_a_group_from_the_served_model(served_page):
    select_tab(served_page, "Method")
    expect(served_page.locator("#group .advantage")).to_have_count(8)
    advantages = [float(text) for text in served_page.locator("#group .advantage").all_inner_texts()]
    assert min(advantages) < 0 < max(advantages) and sum(advantages) == pytest.approx(0, abs=0.05)


def test_the_player_steps_and_plays_without_moving_a_mark(race):
    def read_marks():
        return set(race.locator("#race .series circle").evaluate_all("all => all.map(mark => mark.outerHTML)"))

    final_marks, winner = read_marks(), race.locator("#race-winner").inner_text()
    get_button(race, "Step").click()
    expect(race.locator("#race-tokens")).to_have_text("0 tokens spent")
    race.keyboard.press(".")
    expect(race.locator("#race [data-sentence]").first).to_be_visible()
    assert set() < read_marks() < final_marks
    race.locator("#speed").select_option("0.25")
    get_button(race, "Play").click()
    get_button(race, "Pause").click()
    expect(race.locator("#race-winner")).to_contain_text("unfinished")
    race.locator("#speed").select_option("4")
    get_button(race, "Play").click()
    expect(race.locator("#race-winner")).to_have_text(winner)
    expect(get_button(race, "Play")).to_be_visible()


def test_the_inspector_follows_the_settings_and_typed_text_stays_text(race):
    inspector = race.locator("#race-inspector")
    race.locator("#race [name=policy]").select_option("off")
    race.locator('.racer[data-draft="7"]').get_by_text("Cardiomegaly.").click()
    expect(inspector.locator("h2")).to_have_text("Cardiomegaly.")
    race.locator("#race-k").fill("4")
    expect(inspector).to_be_hidden()

    race.get_by_label("A typed draft").fill("...")
    get_button(race, "Add this draft to the race").click()
    expect(race.locator("#notices")).to_contain_text("at least one sentence")
    race.get_by_label("A typed draft").fill("The <img src=x> heart is normal.")
    get_button(race, "Add this draft to the race").click()
    expect(race.locator(".racer")).to_have_count(5)
    race.locator('.racer[data-draft="4"] [data-sentence]').press("Enter")
    expect(inspector.locator("h2")).to_have_text("The <img src=x> heart is normal.")
    expect(race.locator("#race img")).to_have_count(0)
    race.keyboard.press("Escape")
    expect(inspector).to_be_hidden()


def test_presenter_mode_enlarges_the_text_and_hides_the_patient(race):
    race.set_viewport_size({"width": 1920, "height": 1080})
    race.keyboard.press("l")
    expect(race.get_by_text("Zqtest").locator("visible=true")).to_have_count(0)
    assert race.locator(".reason").first.evaluate("p => parseFloat(getComputedStyle(p).fontSize)") > 19
    check_layout(race)
    race.keyboard.press("l")
    expect(race.locator("#patient")).to_be_visible()


def test_a_live_run_is_drawn_and_a_stopped_one_cannot_be_varied(scripted, model):
    model.unpaused.clear()
    select_tab(scripted, "Demonstrate")
    upload_films(scripted, build_chest_film())
    expect(scripted.locator('.racer[data-draft="0"]')).to_contain_text("The lungs are clear.")
    get_button(scripted, "Stop").click()
    expect(scripted.locator("#race-status")).to_contain_text("did not finish")
    expect(scripted.locator("#race-margin")).to_be_disabled()
