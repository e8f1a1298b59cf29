"""The Method tab, with the real sentence encoder."""

import pytest
from playwright.sync_api import expect

from sdr_app.services.method import EXAMPLE_DRAFT, EXAMPLE_REFERENCE
from sdr_core import report_distance
from sdr_core.corpus.default import load_default_corpus
from sdr_core.reports.parser import parse_report
from sdr_core.training.advantages import score_group
from sdr_core.training.rewards import clinical_reward
from tests.app.ui.scripted import SCRIPT
from tests.browser.actions import change_settings, check_layout, get_button, import_patients, select_tab

pytestmark = pytest.mark.browser


def expect_distances(page, draft, reference, cost):
    for metric in ("chamfer", "hausdorff"):
        expect(page.locator(f"#{metric}-distance")).to_have_text(
            f"{report_distance(draft, reference, metric, cost):.4f}"
        )


def choose_source(page, label, name):
    page.get_by_role("combobox", name=label).fill(name)
    page.keyboard.press("Enter")


@pytest.fixture
def method(scripted):
    select_tab(scripted, "Method")
    expect(scripted.locator("#group .advantage")).to_have_count(8)
    return scripted


def test_the_numbers_equal_those_of_the_library(method):
    expect_distances(method, EXAMPLE_DRAFT, EXAMPLE_REFERENCE, "clinical")
    expect(method.locator("[data-section=findings] .cost")).to_have_count(3 * 4)
    expect(method.locator("[data-section=findings] line")).to_have_count(3 + 4)
    method.get_by_text("Cosine cost (published)").click()
    expect_distances(method, EXAMPLE_DRAFT, EXAMPLE_REFERENCE, "cosine")

    typed = "Findings: The <img src=x> heart is {{ enlarged }} ${1}. No effusion."
    method.get_by_label("Text of B").fill(typed)
    expect_distances(method, EXAMPLE_DRAFT, typed, "cosine")
    expect(method.locator("#matrix")).to_contain_text("The <img src=x> heart is {{ enlarged }} ${1}.")
    expect(method.locator("#clinical-reward")).to_have_text(f"{clinical_reward([EXAMPLE_DRAFT], [typed])[0]:.3f}")
    advantages = score_group(SCRIPT, parse_report(typed)).advantages
    expect(method.locator("#group .advantage")).to_have_text([f"{value:+.2f}" for value in advantages])
    expect(method.locator(".curves").last).to_contain_text("Reward parts")
    check_layout(method)


def test_shuffling_changes_only_the_exact_match(method):
    get_button(method, "Copy B to A").click()
    expect(method.locator("#chamfer-distance")).to_have_text("0.0000")
    get_button(method, "Shuffle A's sentences").click()
    expect(method.locator("#order")).to_contain_text("A against B")
    expect(method.locator("#order td")).to_have_text(["0.0000"] * 4 + ["1", "0"])
    shuffled, reference = parse_report(method.get_by_label("Text of A").input_value()), parse_report(EXAMPLE_REFERENCE)
    assert shuffled != reference and set(shuffled.sentences) == set(reference.sentences)


def test_a_draft_is_compared_with_a_corpus_report_and_leaves_a_blinded_page(scripted):
    corpus = load_default_corpus()
    report_id = corpus.report_ids[100]
    expect(get_button(scripted, "Open files")).to_be_visible()
    change_settings(scripted, policy="off")
    import_patients(scripted, "Ann")
    select_tab(scripted, "Method")
    expect(scripted.locator("#group .advantage")).to_have_count(8)
    choose_source(scripted, "A, the draft", "Open study, draft 4")
    choose_source(scripted, "B, the reference", report_id)
    expect_distances(scripted, SCRIPT[3], str(corpus.get_report(report_id)), "clinical")
    choose_source(scripted, "B, the reference", "CXR0")
    expect(scripted.get_by_text("has no report 'CXR0'")).to_be_visible()
    select_tab(scripted, "Annotate")
    expect(scripted.get_by_label("Text of A")).to_have_value(EXAMPLE_DRAFT)
    expect(scripted.locator("#matrix li")).to_have_count(0)
