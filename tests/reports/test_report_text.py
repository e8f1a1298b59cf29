"""Model-written report texts, through the parser and the assertion reader."""

import json
from pathlib import Path

import pytest

from sdr_core.reports.assertions import cites_prior, list_named_findings, read_assertions
from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Report

CASES = [json.loads(line) for line in Path(__file__).with_name("report_text.jsonl").read_text("utf-8").splitlines()]
SIDES = {None: [], "left": ["left"], "right": ["right"], "bilateral": ["left", "right"]}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_reads_report_text(case):
    report = parse_report(case["text"])
    if "findings" in case:
        assert report == Report(tuple(case["findings"]), tuple(case["impression"]))
    elif "named" in case:
        assert list_named_findings(report.texts) & {*case["named"], *case["not_named"]} == set(case["named"])
    elif "sides" in case:
        (assertion,) = (a for text in report.texts for a in read_assertions(text) if a.finding == case["finding"])
        assert SIDES[assertion.side] == case["sides"]
    else:
        assert any(map(cites_prior, report.texts)) is case["cites_prior"]
