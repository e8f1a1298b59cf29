"""Annotate and Results, with the served model."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from tests.app.ui.serving import build_chest_film
from tests.browser.actions import check_layout, get_button, select_tab, upload_films

pytestmark = pytest.mark.browser


def test_two_readers_annotate_blinded_and_the_results_are_exported(served_page):
    select_tab(served_page, "Annotate")
    received = []

    def record(route):
        response = route.fetch()
        received.append(response.body().decode("latin-1"))
        route.fulfill(response=response)

    served_page.route(re.compile("/api/(?!films$)|/component_server"), record)
    upload_films(served_page, build_chest_film(PatientID="BLIND771"), name="blind771.dcm")
    options = served_page.locator("#options .card")
    options.first.locator(".text").first.click()
    options.first.get_by_label("Wrong severity is significant").first.check()
    get_button(options.first, "Prefer").click()
    served_page.get_by_label("Comment").fill("=A comment.")
    check_layout(served_page)
    served_page.unroute_all(behavior="wait")
    seen = "".join([served_page.content(), *received]).lower()
    assert "option 1" in seen and not re.search(r'blind771|zqtest|"chosen"|"match"|★', seen)

    texts = [option.locator(".text").all_inner_texts() for option in options.all()]
    served_page.reload()
    expect(served_page.get_by_label("Comment")).to_have_value("=A comment.")
    assert [option.locator(".text").all_inner_texts() for option in options.all()] == texts
    get_button(served_page, "Save").click()
    expect(served_page.locator("#revealed")).to_contain_text("option")

    get_button(served_page, "Reader: reader").click()
    served_page.get_by_label("Name", exact=True).first.fill("second")
    get_button(served_page, "Continue").click()
    expect(get_button(served_page, "Reader: second")).to_be_visible()
    expect(options).to_have_count(len(texts))
    expect(served_page.get_by_label("Comment")).to_have_value("")
    served_page.keyboard.press("0")
    served_page.keyboard.press("Control+s")
    expect(served_page.get_by_text("Answer saved")).to_be_visible()

    select_tab(served_page, "Results")
    expect(served_page.get_by_text("Wrong severity").last).to_be_visible()
    check_layout(served_page)
    with served_page.expect_download() as download:
        get_button(served_page, "CSV").click()
    exported = download.value.path().read_text("utf-8-sig")
    cells = {cell for row in csv.reader(io.StringIO(exported)) for cell in row}
    assert {"'=A comment.", "second"} <= cells and "BLIND771" not in exported
