import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.app.conftest import data_dir, postgresql_server, postgresql_url, store  # noqa: F401
from tests.app.services.experiments.samples import write_inputs
from tests.app.store.conftest import database_url  # noqa: F401
from tests.app.store.samples import EFFUSION
from tests.app.ui.serving import build_chest_film
from tests.browser.actions import add_accounts, check_layout, get_button, select_tab, sign_in, upload_films

pytestmark = pytest.mark.browser

ALPHA_TEXT = EFFUSION.findings[0]


@pytest.fixture
def blinds_readers():
    return True


@pytest.fixture
def accounts(store):  # noqa: F811
    add_accounts(store, "admin", admin=True)
    add_accounts(store, "ann", "bob", "cy")


def get_option_key(page, has_alpha):
    is_first_alpha = ALPHA_TEXT in page.locator("#options .card").first.inner_text()
    return "1" if is_first_alpha == has_alpha else "2"


def answer_queue(page, choices):
    """`choices` maps a study's number to "alpha", "beta", "tie", "skip" or "error". The keyboard opens each study."""
    expect(page.locator("#studies li")).to_have_count(len(choices))
    expect(page.get_by_label("Experiment").first).to_contain_text(f"trial (0/{len(choices)})")
    labels = page.locator("#studies .name").all_inner_texts()
    page.keyboard.press("j")
    for label in labels:
        expect(page.locator("#patient")).to_have_text(label)
        expect(page.locator("#options .card")).to_have_count(2)
        expect(page.locator("#films canvas")).to_have_count(2)
        choice = choices[int(label.split()[1])]
        if choice == "skip":
            page.keyboard.press("s")
            page.get_by_label("Reason").fill("Rotated film.")
            page.keyboard.press("Enter")
            continue
        if choice == "error":
            beta = page.locator("#options .card").filter(has_not_text=ALPHA_TEXT)
            beta.locator(".text").first.click()
            beta.get_by_label("False finding is significant").first.check()
            check_layout(page)
        page.keyboard.press("=" if choice == "tie" else get_option_key(page, has_alpha=choice != "beta"))
        page.keyboard.press("a")
    expect(page.get_by_label("Experiment").first).to_contain_text(f"trial ({len(choices)}/{len(choices)})")
    expect(page.locator("#revealed")).to_be_empty()


def download_text(page, label):
    with page.expect_download() as download:
        get_button(page, label).click()
    return download.value.path().read_text()


def test_two_arms_and_three_readers_from_creation_to_export(accounts, scripted, tmp_path):
    page, url = scripted, scripted.url.removesuffix("login")
    manifest, drafts = write_inputs(tmp_path, study_count=2)
    with zipfile.ZipFile(tmp_path / "studies.zip", "w") as archive:
        for path in (manifest, *tmp_path.glob("*.png")):
            archive.write(path, f"set/{path.name}")
    sign_in(page, url, "admin")
    select_tab(page, "Experiments")
    for reader in ("ann", "bob", "cy"):
        page.get_by_label(reader, exact=True).check()
    page.locator("#experiments-tab").get_by_label("Name").fill("trial")
    page.locator("[name=studies]").set_input_files(tmp_path / "studies.zip")
    bad_drafts = drafts.read_bytes().replace(b"zqid2,zqbeta", b"zqid9,zqbeta")
    page.locator("[name=drafts]").set_input_files({"name": "bad.csv", "mimeType": "text/csv", "buffer": bad_drafts})
    get_button(page, "Create experiment").click()
    expect(page.get_by_text("bad.csv, row 5")).to_be_visible()
    page.locator("[name=drafts]").set_input_files(drafts)
    get_button(page, "Create experiment").click()
    expect(page.get_by_text("2 of 2 studies drafted, 0 of 6 answers").last).to_be_visible()
    expect(page.get_by_text("ann, bob, cy").last).to_be_visible()
    check_layout(page)

    responses = []

    def record_response(route):
        response = route.fetch()
        responses.append(response.body().decode("latin-1"))
        route.fulfill(response=response)

    recorded_urls = re.compile("/api/|/component_server|/config|/queue/|/$")
    for reader, choices in (("ann", ("alpha", "error")), ("bob", ("alpha", "tie")), ("cy", ("beta", "skip"))):
        page.goto("about:blank")
        page.route(recorded_urls, record_response)
        sign_in(page, url, reader)
        answer_queue(page, dict(enumerate(choices, start=1)))
        responses.append(page.content())
        page.unroute_all(behavior="wait")
    seen = "".join(responses)
    assert ALPHA_TEXT in seen and not re.search("zqalpha|zqbeta|zqid|heart looks enlarged", seen)

    page.context.clear_cookies()
    sign_in(page, url, "admin")
    select_tab(page, "Results")
    # Study 1: alpha wins 2 of 3. Study 2: alpha wins 1 and ties 1, and beta has 1 significant error in 2 reports.
    # A resample holds either study twice, or both. Alpha is 1 - (6 / 10) / (2 * 6 * 4 / (10 * 9)) = -0.125.
    figures = ("70.0% (66.7% to 75.0%)", "30.0% (25.0% to 33.3%)", "0.70 (0.67 to 0.75)", "0.20 (0.00 to 0.50)")
    for figure in figures:
        expect(page.get_by_text(figure).last).to_be_visible()
    expect(page.get_by_label("Summary")).to_have_value(re.compile(r"Answers: 5\..*Skipped: 1\..*alpha\): -0\.1[23]"))
    expect(page.locator(".interval-plot")).to_have_count(3)
    check_layout(page)
    report = download_text(page, "HTML report")
    assert all(figure in report for figure in figures)
    page.get_by_label("Export only this experiment").check()
    records = list(map(json.loads, download_text(page, "JSONL").splitlines()))
    assert [(record["source_id"], record["reader"], record["preferred"]) for record in records] == [
        *(("zqid1", "ann", [0]), ("zqid1", "bob", [0]), ("zqid1", "cy", [1])),
        *(("zqid2", "ann", [0]), ("zqid2", "bob", [0, 1]), ("zqid2", "cy", [])),
    ]
    assert {(record["experiment"], record["drafts"][0]["arm"]) for record in records} == {("trial", "zqalpha")}


@pytest.mark.parametrize("database_url", [None])
def test_the_server_generates_the_drafts_of_its_own_models(accounts, scripted, model, hosted):
    page = scripted
    sign_in(page, page.url.removesuffix("login"), "admin")
    upload_films(page, build_chest_film())
    expect(page.locator("#studies li")).to_have_count(1)
    select_tab(page, "Experiments")
    form = page.locator("#experiments-tab")
    for name in ("scripted", "hosted"):
        form.get_by_label(name, exact=True).check()
    form.get_by_label("Name").fill("models")
    form.get_by_label("Drafts per arm").fill("3")
    hosted.reset()
    get_button(page, "Create experiment").click()
    expect(page.get_by_text("hosted runs at models.example.org")).to_be_visible()
    assert hosted.films == []
    form.get_by_label("Allow hosted models").check()
    hosted.started.clear()
    get_button(page, "Create experiment").click()
    expect(page.get_by_text("0 of 1 studies drafted, 0 of 3 answers, generating…").last).to_be_visible()
    hosted.started.set()
    expect(page.get_by_text("1 of 1 studies drafted, 0 of 3 answers", exact=True).last).to_be_visible()
