import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sdr_core import InputError
from sdr_core.corpus import index, storage
from sdr_core.corpus.corpus import Corpus
from sdr_core.corpus.default import OPENI_DIGEST, load_cached_corpus, load_default_corpus, read_openi_reports
from sdr_core.corpus.match import Match
from sdr_core.reports.report import Report, Section, Sentence
from sdr_core.scoring.distances import compute_distance_matrix
from sdr_core.scoring.encoder import get_default_encoder
from sdr_core.settings import Aggregate, Cost, Metric, Settings

FINDINGS, IMPRESSION = Section
REPORTS = {
    "blank": Report(),
    "normal": Report(("The lungs are clear.", "No pneumothorax."), ("Normal chest.",)),
    "terse": Report((), ("Cardiomegaly.",)),
    "right": Report(("There is a small right pleural effusion.", "No pneumothorax."), ("Right effusion.",)),
    "left": Report(("Left pleural effusion is noted at the base.",), ()),
}
DRAFTS = [
    Report(("Clear lungs.", "No pneumothorax.", "No pneumothorax."), ("Normal chest.",)),
    Report(("Large left pleural effusion.",), ()),
    Report(),
]


@pytest.fixture(scope="module")
def corpus():
    return Corpus.build(REPORTS, "sample")


def test_reports_and_sentence_counts_round_trip(corpus):
    assert {i: corpus.get_report(i) for i in corpus.report_ids} == {i: r for i, r in REPORTS.items() if r.texts}
    assert (
        dict(zip(corpus.list_sentences(FINDINGS), corpus.get_sentence_counts(FINDINGS), strict=True))[
            "No pneumothorax."
        ]
        == 2
    )
    with pytest.raises(InputError, match="no report 'blank'"):
        corpus.get_report("blank")


def test_a_corpus_with_no_sentence_is_refused():
    with pytest.raises(InputError, match="at least one report"):
        Corpus.build({"blank": Report()}, "empty")


def test_its_own_sentences_match_themselves_without_the_model(corpus, monkeypatch):
    monkeypatch.setattr(get_default_encoder(), "encode", None)
    matches = corpus.match_sentences(REPORTS["left"].sentences + REPORTS["terse"].sentences, Cost.CLINICAL)
    assert matches == [Match(REPORTS["left"].findings[0], "left", 0), Match("Cardiomegaly.", "terse", 0)]


@pytest.mark.parametrize("identifier", ["CXR12", "films/CXR12_IM-0133-1001.png", "12_frontal.jpg"])
def test_a_match_never_comes_from_the_excluded_study(identifier):
    corpus = Corpus.build({"CXR12": REPORTS["right"], "CXR120": REPORTS["normal"]}, "two reports")
    view, sentences = corpus.exclude_study(None, identifier), REPORTS["right"].sentences
    matches = view.match_sentences(sentences, Cost.CLINICAL)
    assert [(match.report_id, match.cost == 0) for match in matches] == [
        ("CXR120", is_shared) for is_shared in (False, True, False)
    ]
    assert {match.report_id for match in view.find_nearest(sentences[0], 5, Cost.CLINICAL)} == {"CXR120"}
    assert {match.report_id for match in corpus.match_sentences(sentences, Cost.CLINICAL)} == {"CXR12"}
    assert corpus.exclude_study("run-12/chest_12.dcm").match_sentences(sentences, Cost.CLINICAL)[0].report_id == "CXR12"
    assert view.exclude_study("CXR120").match_sentences(sentences[:1], Cost.CLINICAL) == [Match("", "", 1)]


def test_a_match_comes_from_the_same_section(corpus):
    [match] = corpus.match_sentences([Sentence(IMPRESSION, "The lungs are clear.")], Cost.COSINE)
    assert match.text in corpus.list_sentences(IMPRESSION)
    assert match.cost > 0


def test_a_section_that_the_corpus_lacks_still_gets_a_match_and_a_distance(tmp_path):
    Corpus.build({"left": REPORTS["left"]}, "findings only").save(tmp_path)
    corpus = Corpus.open(tmp_path)
    assert corpus.match_sentences([Sentence(IMPRESSION, "Left effusion.")], Cost.CLINICAL)[0].report_id == "left"
    assert corpus.compute_distances([replace(REPORTS["left"], impression=("Left effusion.",))], Settings()) == [0.5]


def test_the_cosine_match_is_marked_as_a_conflict_and_the_clinical_match_avoids_it(corpus):
    sentence = [Sentence(FINDINGS, "There is a small left pleural effusion.")]
    [cosine], [clinical] = (
        corpus.match_sentences(sentence, Cost.COSINE),
        corpus.match_sentences(sentence, Cost.CLINICAL),
    )
    assert (cosine.report_id, cosine.conflicts) == ("right", True)
    assert (clinical.report_id, clinical.conflicts) == ("left", False)


def test_asking_for_more_neighbours_than_there_are_gives_each_once(corpus):
    matches = corpus.find_nearest(Sentence(FINDINGS, "Clear lungs."), 100, Cost.COSINE)
    assert sorted(match.text for match in matches) == sorted(corpus.list_sentences(FINDINGS))
    assert [match.cost for match in matches] == sorted(match.cost for match in matches)


@pytest.mark.parametrize("cost", Cost)
@pytest.mark.parametrize("metric", Metric)
def test_distances_aggregate_those_to_each_report(corpus, metric, cost):
    each = np.sort(compute_distance_matrix(DRAFTS, [corpus.get_report(i) for i in corpus.report_ids], metric, cost))
    for aggregate, neighbours, count in (("min", 2, 1), ("knn", 2, 2), ("knn", 100, 4), ("mean", 2, 4)):
        settings = Settings(metric=metric, cost=cost, aggregate=aggregate, neighbours=neighbours)
        np.testing.assert_allclose(corpus.compute_distances(DRAFTS, settings), each[:, :count].mean(axis=1), atol=1e-4)


@pytest.fixture(scope="module")
def openi():
    """Nine in ten Open-i reports, and some of the others as drafts."""
    whole = load_default_corpus()
    reports = {i: whole.get_report(i) for i in whole.report_ids}
    return {i: r for i, r in reports.items() if i[-1] != "0"}, [r for i, r in reports.items() if i[-1] == "0"][:32]


def test_screening_finds_the_nearest_reports_of_open_i(openi):
    reports, drafts = openi
    drafts = [*drafts, Report(impression=drafts[0].impression)]
    exact = compute_distance_matrix(drafts, list(reports.values()), Metric.CHAMFER, Cost.COSINE, load_default_corpus())
    settings = Settings(cost=Cost.COSINE, aggregate=Aggregate.MIN)
    found = Corpus.build(reports, "most", load_default_corpus()).compute_distances(drafts, settings)
    np.testing.assert_allclose(found, exact.min(axis=1), atol=1e-4)


def test_sharing_cells_keeps_winners_and_matches(openi, monkeypatch):
    reports, drafts = openi
    exact = Corpus.build(reports, "exact", load_default_corpus())
    for name, size in (("MAX_EXACT_SENTENCES", 1000), ("SINGLETON_CELLS", 128), ("SHARED_CELLS", 128)):
        monkeypatch.setattr(index, name, size)
    shared = Corpus.build(reports, "shared", load_default_corpus())
    settings = Settings(cost=Cost.COSINE, aggregate=Aggregate.KNN)
    for start in range(0, len(drafts), 8):
        study = drafts[start : start + 8]
        assert shared.compute_distances(study, settings).argmin() == exact.compute_distances(study, settings).argmin()
    sentences = [sentence for draft in drafts[:6] for sentence in draft.sentences]
    found, true = shared.match_sentences(sentences, Cost.COSINE), exact.match_sentences(sentences, Cost.COSINE)
    assert np.mean([a.text == b.text for a, b in zip(found, true, strict=True)]) >= 0.9


def test_the_default_corpus_is_open_i_under_its_own_ids():
    assert len(load_default_corpus().report_ids) > 3900
    assert all(map(load_default_corpus().get_report("CXR12").get_section, Section))


def test_a_cached_corpus_is_built_once_and_again_if_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("SDR_CACHE_DIR", str(tmp_path / "new"))
    load_cached_corpus("key", "first", lambda: REPORTS)
    assert load_cached_corpus("key", "second", lambda: REPORTS).name == "first"
    next(tmp_path.glob(f"new/*/{storage.ARRAY_FILE}")).write_bytes(b"cut")
    assert load_cached_corpus("key", "third", lambda: REPORTS).name == "third"


def test_the_cache_key_of_the_default_corpus_matches_the_parsed_reports():
    assert hashlib.sha256(repr(read_openi_reports()).encode()).hexdigest()[:8] == OPENI_DIGEST


def zero_array(directory, name, byte_count=None):
    path = directory / storage.ARRAY_FILE
    data = bytearray(path.read_bytes())
    body = 8 + int.from_bytes(data[:8], "little")
    start, end = (body + offset for offset in json.loads(data[8:body])[name]["data_offsets"])
    start = end - byte_count if byte_count else start
    data[start:end] = bytes(end - start)
    path.write_bytes(data)


@pytest.mark.parametrize("part", storage.ARRAY_KEYS)
def test_a_cached_corpus_with_zeroed_bytes_is_rebuilt(tmp_path, monkeypatch, part):
    monkeypatch.setenv("SDR_CACHE_DIR", str(tmp_path))
    load_cached_corpus("key", "first", lambda: REPORTS)
    zero_array(tmp_path / f"key-{storage.FORMAT}", f"findings.{part}", byte_count=8)
    assert load_cached_corpus("key", "second", lambda: REPORTS).name == "second"


def test_a_cache_that_cannot_be_written_is_reported(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SDR_CACHE_DIR", str(tmp_path / "file" / "cache"))
    with pytest.raises(InputError, match="SDR_CACHE_DIR"):
        load_cached_corpus("key", "sample", lambda: REPORTS)


def test_a_saved_corpus_opens_the_same_and_can_be_replaced(corpus, tmp_path):
    Corpus.build({"left": REPORTS["left"]}, "old").save(tmp_path / "corpus")
    corpus.save(tmp_path / "corpus")
    opened = Corpus.open(tmp_path / "corpus")
    assert (opened.name, opened.report_ids) == (corpus.name, corpus.report_ids)
    np.testing.assert_array_equal(
        opened.compute_distances(DRAFTS, Settings()), corpus.compute_distances(DRAFTS, Settings())
    )


def test_saving_never_replaces_other_files(corpus, tmp_path):
    corpus.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(InputError, match="other than a corpus"):
            corpus.save(path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("corpus_format_1"), tmp_path / "corpus")


def test_the_first_format_still_opens(stored):
    corpus = Corpus.open(stored)
    assert corpus.get_report("a") == Report(("The lungs are clear.", "Small left effusion."), ("Left effusion.",))
    assert corpus.match_sentences([Sentence(FINDINGS, "Clear lungs.")], Cost.COSINE)[0].text == "The lungs are clear."


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer release"),
        ({"encoder": "all-MiniLM-L6-v2"}, "the encoder all-MiniLM-L6-v2"),
        ({"findings": []}, "damaged"),
        ({"format": "one"}, "damaged"),
    ],
)
def test_an_incompatible_corpus_raises_the_cause(stored, change, message):
    path = stored / storage.TEXT_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Corpus.open(stored)


@pytest.mark.parametrize("name", [storage.TEXT_FILE, storage.ARRAY_FILE])
def test_a_truncated_file_is_reported(stored, name):
    (stored / name).write_bytes((stored / name).read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        Corpus.open(stored)


@pytest.mark.parametrize("part", storage.ARRAY_KEYS)
def test_zeroed_bytes_are_reported_in_a_corpus_without_a_checksum(stored, part):
    zero_array(stored, f"findings.{part}")
    with pytest.raises(InputError, match="damaged"):
        Corpus.open(stored)


def test_a_directory_without_a_corpus_is_reported(tmp_path):
    with pytest.raises(InputError, match="not a corpus"):
        Corpus.open(tmp_path / "missing")
