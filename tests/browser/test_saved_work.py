"""What a reader does is kept, and is recorded as they did it."""

import re

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from sdr_app.cli import main
from sdr_app.services.results import compute_review_results
from sdr_core.generators.protocol import DraftStatus
from sdr_core.settings import Rule
from tests.app.ui.serving import build_chest_film
from tests.browser.actions import (
    PASSWORD,
    add_accounts,
    change_settings,
    export_records,
    get_button,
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


def find_pruned_card(page):
    return page.get_by_role("article", name=page.locator("[data-status=pruned] h3").first.inner_text())


def open_annotation_task(page):
    select_tab(page, "Annotate")
    upload_films(page, build_chest_film())
    expect(page.locator("#options .card").first).to_be_visible()
    return page.locator("#options .card")


def test_text_that_a_draft_replaced_comes_back_with_ctrl_z_or_undo_even_after_a_reload(scripted):
    page, findings = scripted, scripted.locator("#findings")
    import_patients(page, "First")
    for focused in (page.locator("canvas"), findings):
        findings.fill("A typed finding.")
        page.locator("canvas").click()
        page.keyboard.press("1")
        expect(findings).to_have_value(re.compile("The lungs are clear"))
        focused.click()
        page.keyboard.press("Control+z")
        expect(findings).to_have_value("A typed finding.")
    get_button(wait_for_chosen_card(page), "Prefer").click()
    findings.fill("Typed later.")
    page.reload()
    for expected in ("A typed finding.", "Typed later."):
        get_button(page, "Undo").click()
        expect(findings).to_have_value(expected)


def test_preferring_a_pruned_draft_finishes_it_before_it_can_be_accepted(scripted, store):
    page = scripted
    import_patients(page, "First")
    card = find_pruned_card(page)
    release = hold_requests(page, "finish_draft")
    get_button(card, "Prefer").click()
    expect(page.locator("#accept")).to_be_disabled()
    page.locator("#comparison").fill("An earlier radiograph.")
    release()
    page.locator("#accept").click()
    expect(page.get_by_text("Review saved")).to_be_visible()
    (record,) = export_records(store)
    (draft,) = (record["drafts"][index] for index in record["preferred"])
    assert record["preferred"] != [record["selected"]] and draft["status"] == "complete"
    assert (record["final_text"], record["edit_distance"]) == (draft["text"], 0)


def test_a_pruned_draft_that_cannot_be_finished_cannot_be_preferred(scripted):
    page = scripted
    import_patients(page, "First")
    change_settings(page, model=1)
    get_button(page, "Draft").click()
    get_button(page, "Check what would be sent").click()
    get_button(page, "Send and draft").click()
    expect(get_button(wait_for_chosen_card(page), "Prefer")).to_be_enabled()
    expect(get_button(find_pruned_card(page), "Prefer")).to_be_disabled()


def test_stop_just_after_finish_leaves_the_report_savable(scripted, model, store):
    page = scripted
    import_patients(page, "First")
    card = find_pruned_card(page)
    model.started.clear()
    with page.expect_response(lambda response: "finish_draft" in (response.request.post_data or "")):
        get_button(card, "Finish").click()
    get_button(page, "Stop").click()
    expect(get_button(page, "Stop")).to_be_disabled()
    model.started.set()
    save_revision(page)
    expect(get_button(card, "Finish")).to_be_visible()
    assert export_records(store)[0]["edit_distance"] == 0


def test_a_note_on_a_refused_film_is_saved_and_exported(scripted, store):
    page = scripted
    upload_films(page, build_chest_film(BodyPartExamined="KNEE"))
    expect(page.get_by_role("button", name="Override")).to_be_visible()
    page.locator("#findings").fill("Wrong exam sent.")
    page.locator("#impression").fill("Not read.")
    save_revision(page)
    page.reload()
    expect(page.locator("#findings")).to_have_value("Wrong exam sent.")
    expect(page.locator("#studies li")).to_contain_text("Done")
    (record,) = export_records(store)
    assert "Wrong exam sent." in record["final_text"] and record["edit_distance"] is None
    assert [(row.review_count, row.edit_distance) for row in compute_review_results(store)] == [(1, None)]
    for label in ("Download DICOM SR", "Download FHIR report"):
        get_button(page, "Export").click()
        with page.expect_download() as download:
            get_button(page, label).click()
        assert b"Wrong exam sent." in download.value.path().read_bytes()


def test_a_draft_ranked_last_is_stored_last_and_none_acceptable_gives_no_places(scripted, store):
    page = scripted
    cards = open_annotation_task(page)
    cards.first.get_by_role("combobox").select_option("7")
    get_button(page, "Save").click()
    expect(page.locator("#notices")).to_contain_text("rank one first")
    get_button(cards.last, "Prefer").click()
    save_revision(page)
    expect(page.locator("#notices")).to_be_empty()
    (record,) = export_records(store)
    assert [record["places"][drafts[0]] for drafts in record["shown"]] == [7, 2, 2, 2, 2, 2, 1]
    get_button(page, "None acceptable").click()
    save_revision(page, revision=2)
    assert export_records(store)[0]["places"] == [None] * 8


@pytest.mark.parametrize("mode", ["Review", "Annotate"])
def test_reading_time_covers_every_visit_and_revision(clock, scripted, store, mode):
    page = scripted
    select_tab(page, mode)
    upload_films(page, build_chest_film(PatientName="First"), build_chest_film(PatientName="Second"))
    names = ("First", "Second") if mode == "Review" else ("Study 1", "Study 2")
    text = page.locator("#impression" if mode == "Review" else "#comment")
    for name, duration in ((None, "01:00:00"), (names[1], "10:00:00"), (names[0], "02:00:00")):
        if name:
            open_study(page, name)
        expect(page.locator(".prefer:visible").first).to_be_enabled()
        clock.fast_forward(duration)
    page.reload()
    expect(page.locator(".prefer:visible").first).to_be_enabled()
    expect(page.locator("#studies")).not_to_contain_text("Editing")
    page.keyboard.press("1")
    for revision in (1, 2):
        text.fill(f"Revision {revision}.")
        save_revision(page, revision)
        assert export_records(store)[0]["seconds"] == pytest.approx(3 * 3600, abs=300)


def test_a_new_account_cannot_take_over_the_answers_of_a_removed_one(scripted, store, tmp_path):
    page = scripted
    add_accounts(store, "ann")
    sign_in(page, page.url, "ann")
    get_button(open_annotation_task(page).first, "Prefer").click()
    save_revision(page)
    store.users.remove("ann", "test")
    result = CliRunner().invoke(
        main, ["user", "add", "ann", "--password-stdin", f"--data-dir={tmp_path}/data"], input=PASSWORD
    )
    assert result.exit_code == 1 and "removed account" in result.output
    assert [record["reader"] for record in export_records(store)] == ["ann"]


@pytest.mark.parametrize("blinds_readers", [True])
def test_a_reader_whom_the_operator_blinds_cannot_add_studies(scripted, store):
    page = scripted
    add_accounts(store, "ann")
    sign_in(page, page.url, "ann")
    expect(get_button(page, "Open files")).to_be_hidden()
    page.locator("#files").set_input_files(
        {"name": "a.dcm", "mimeType": "application/dicom", "buffer": build_chest_film()}
    )
    expect(page.locator("#notices")).to_contain_text("only an admin may add studies")
    assert list(store.readings.iterate_records()) == []


def test_the_default_rule_picks_the_runs_own_choice_when_drafts_are_truncated(scripted, model, store):
    effusion = "Findings: There is a small left pleural effusion.\nImpression: Left effusion."
    terse = "Findings: The bones are intact.\nImpression: Stable chest. Nothing else"
    model.script = (effusion,) * 3 + (model.script[0],) + (terse,) * 4
    model.endings = dict.fromkeys(range(4, 8), DraftStatus.TRUNCATED)
    get_button(open_annotation_task(scripted).first, "Prefer").click()
    save_revision(scripted)
    (record,) = export_records(store)
    assert record["rule_picks"][Rule.CLINICAL] == record["selected"] == 3


def test_the_copy_of_a_saved_report_keeps_the_unassessed_findings_and_the_override(scripted):
    page = scripted
    upload_films(page, build_chest_film(BodyPartExamined="KNEE"))
    page.get_by_role("button", name="Override").click()
    wait_for_chosen_card(page)
    save_revision(page)
    for _ in range(2):
        get_button(page, "Copy").click()
        expect(page.locator("#notices")).to_contain_text("Copied.")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert re.search("Not assessed by the model: .*pneumothorax.* and reader overrode it: ", copied)
        assert "Unreviewed" not in copied
        page.reload()
