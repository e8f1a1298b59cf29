import pytest

from sdr_app.services.experiments.creation import REFERENCE_ARM
from sdr_app.services.experiments.measures import compute_missing_measures
from sdr_app.services.experiments.report import render_report
from sdr_app.services.experiments.results import Agreement, ReaderProgress, RuleScore, compute_experiment_results
from sdr_app.store.answers import ErrorKind, ErrorMark
from sdr_core.reports.report import Report
from sdr_core.settings import Rule
from tests.app.services.experiments.samples import add_experiment, list_tasks, save_answer
from tests.app.store.samples import BIG_HEART, EFFUSION, NORMAL, add_film, add_run


def test_an_experiment_without_answers_lists_its_readers_and_has_no_estimates(store, tmp_path):
    results = compute_experiment_results(
        store, add_experiment(store, tmp_path, readers=("a", "b"), readers_per_study=1)
    )
    assert results.progress.readers == (ReaderProgress("a", 2, 0), ReaderProgress("b", 2, 0))
    assert [(arm.win_rate, arm.strength, arm.significant_errors) for arm in results.arms] == [(None, None, None)] * 2
    assert b"not started" in render_report(results)
    assert b"Answers: 0." in render_report(compute_experiment_results(store, store.experiments.get("default")))


def test_results_equal_a_manual_calculation(store, tmp_path):
    experiment = add_experiment(store, tmp_path)
    a, b = (list_tasks(store, experiment, reader) for reader in "ab")
    wrong = ErrorMark(a[0].options.index(NORMAL), 0, ErrorKind.FALSE_FINDING, significant=True)
    minor = ErrorMark(a[0].options.index(EFFUSION), 0, ErrorKind.WRONG_SEVERITY, significant=False)
    save_answer(store, a[0], "a", NORMAL)
    save_answer(store, list_tasks(store, experiment, "a")[0], "a", EFFUSION, error_marks=(wrong, wrong, minor))
    save_answer(store, b[0], "b", EFFUSION)
    save_answer(store, a[1], "a", NORMAL)
    save_answer(store, b[1], "b", {NORMAL, EFFUSION})
    save_answer(store, a[2], "a", none_acceptable=True)
    save_answer(store, b[2], "b", EFFUSION, skipped=True, comment="Rotated film.")

    results = compute_experiment_results(store, experiment)
    assert (results.answer_count, results.study_count, results.none_acceptable_count) == (5, 3, 1)
    assert results.skip_counts == {"b": 1}
    # Two wins, a loss and a tie.
    assert [arm.win_rate.value for arm in results.arms] == [2.5 / 4, 1.5 / 4]
    assert [arm.strength.value for arm in results.arms] == pytest.approx([2.5 / 4, 1.5 / 4], abs=1e-3)
    assert (results.arms[0].win_rate.low, results.arms[0].win_rate.high) == (0.25, 1)
    assert [arm.significant_errors.value for arm in results.arms] == [0, 2 / 5]
    # 8 ratings, 5 of them "best"; 1 of the 4 options is disputed.
    assert results.agreement == Agreement(pytest.approx(1 - (2 / 8) / (2 * 5 * 3 / (8 * 7))), 2)
    assert results.progress.readers == (ReaderProgress("a", 4, 3), ReaderProgress("b", 4, 3))


def test_arms_with_the_same_text_tie_and_measures_are_compared_with_ranks(store, tmp_path):
    arm_reports = {"<b>x</b>": EFFUSION, "same": EFFUSION, "normal": NORMAL}
    experiment = add_experiment(store, tmp_path, study_count=2, arm_reports=arm_reports, arms=(REFERENCE_ARM,))
    first, second = list_tasks(store, experiment, "a")
    assert len(first.options) == 3
    save_answer(store, first, "a", BIG_HEART, EFFUSION)
    save_answer(store, second, "a", NORMAL, EFFUSION)
    reference, effusion, normal = (
        dict(zip(("chamfer", "hausdorff", "clinical", "bertscore"), row, strict=True))
        for row in ((0, 0, 0, 1), (0.1, 0.5, 0.2, 0.6), (0.3, 0.5, 0.1, 0.4))
    )
    store.experiments.save_measures({first.item_id: [reference, effusion, effusion, normal]})

    results = compute_experiment_results(store, experiment)
    rates = {name: rate and rate.value for name, rate in results.arms[1].win_rates_against.items()}
    assert rates == {"reference": 0.5, "<b>x</b>": None, "same": 0.5, "normal": 0.5}
    assert ([measure.concordance.value for measure in results.measures], results.unmeasured_count) == (
        [1, 0.5, 0, 1],
        1,
    )
    html = render_report(results).decode()
    assert "&lt;b&gt;x&lt;/b&gt;" in html and "<b>" not in html and "zqid" not in html
    assert html.count('<figure class="interval-plot">') == 4


def test_the_real_measures_favor_the_draft_that_matches_the_reference(store, tmp_path):
    close = Report(("The heart is enlarged.",), ("Enlarged heart.",))
    experiment = add_experiment(store, tmp_path, study_count=2, arm_reports={"close": close, "far": EFFUSION})
    save_answer(store, list_tasks(store, experiment, "a")[0], "a", close)
    compute_missing_measures(store, store.readings.get_experiment_record(experiment))
    results = compute_experiment_results(store, experiment)
    assert ([measure.concordance.value for measure in results.measures], results.unmeasured_count) == ([1] * 4, 0)


def test_the_default_experiment_scores_each_rule_and_agreement(store):
    default = store.experiments.get("default")
    for name, reports in (("agreed", None), ("disputed", None), ("one option", (NORMAL, NORMAL))):
        picks = {Rule.CLINICAL: 1, Rule.CORPUS: 0 if reports else 2}
        add_run(
            store, add_film(store, name), reports or (NORMAL, EFFUSION, NORMAL, BIG_HEART), blinded=True, picks=picks
        )
    for reader, preferences in (("a", (NORMAL, NORMAL, NORMAL)), ("b", (NORMAL, EFFUSION, NORMAL))):
        for task, report in zip(list_tasks(store, default, reader), preferences, strict=True):
            save_answer(store, task, reader, report)
    results = compute_experiment_results(store, default)
    # 12 ratings, 4 of them "best"; 2 of the 6 options are disputed.
    assert results.agreement == Agreement(pytest.approx(1 - (4 / 12) / (2 * 4 * 8 / (12 * 11))), 2)
    # The corpus rule picked the second copy of the normal report.
    assert results.rules == (RuleScore(Rule.CLINICAL, 1, 4, 7 / 4), RuleScore(Rule.CORPUS, 3, 4, 7 / 4))
    assert [(arm.name, arm.win_rate) for arm in results.arms] == [("sample-model", None)]
