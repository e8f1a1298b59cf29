"""A record of each review and blinded answer, without identifiers, as JSON lines or CSV."""

import csv
import io
import json
from collections.abc import Iterable, Iterator

from sdr_app.exports.scrubbing import Scrubber, create_scrubber
from sdr_app.store.annotations import Annotation
from sdr_app.store.items import Item, list_run_drafts
from sdr_app.store.readings import StudyRecord
from sdr_app.store.reviews import Review
from sdr_app.store.runs import StoredRun
from sdr_app.store.serialization import Json
from sdr_app.store.studies import Studies
from sdr_core.drafting.serialization import serialize_event

COLUMNS = (
    *("kind", "study", "study_number", "reader", "revision", "seconds", "model", "corpus", "overridden"),
    *("selected", "preferred", "draft_text", "final_text", "edit_distance"),
    *("none_acceptable", "shown", "places", "errors", "comment", "rule_picks", "drafts", "settings", "not_assessed"),
    *("experiment", "source_id"),
)


def generate_records(records: Iterable[StudyRecord], studies: Studies) -> Iterator[Json]:
    for record in records:
        if not (record.reviews or record.annotations):
            continue
        scrubber = create_scrubber(record, studies)
        for review in record.reviews:
            common = _serialize_common(record, review, review.film_id, record.get_run(review))
            yield common | _serialize_review(record, review, scrubber)
        for annotation in record.annotations:
            item = record.items[annotation.item_id]
            common = _serialize_common(record, annotation, item.film_id, item.run)
            yield common | _serialize_annotation(item, annotation, scrubber)


def encode_json_lines(rows: Iterable[Json]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def encode_csv(rows: Iterable[Json]) -> bytes:
    """With a byte-order mark, without which Excel does not read UTF-8."""
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    writer.writerows([format_cell(row.get(column)) for column in COLUMNS] for row in rows)
    return table.getvalue().encode("utf-8-sig", errors="replace")


def format_cell(value: object) -> str:
    """The value as text that a spreadsheet does not evaluate as a formula.

    >>> format_cell("=1+1"), format_cell([1, 2]), format_cell(None)
    ("'=1+1", '[1, 2]', '')
    """
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _serialize_common(record: StudyRecord, entry: Review | Annotation, film_id: str, run: StoredRun | None) -> Json:
    return {
        "study": record.study.id,
        "study_number": record.study.number,
        "reader": entry.reader,
        "revision": entry.revision,
        "model": run and run.started.model.name,
        "corpus": run and run.started.corpus,
        "settings": run and serialize_event(run.started)["settings"],
        "overridden": record.study.get_film(film_id).overridden_by is not None,
        "not_assessed": run and run.not_assessed,
        "selected": run and run.winner,
    }


def _serialize_review(record: StudyRecord, review: Review, scrubber: Scrubber) -> Json:
    run = record.get_run(review)
    return {
        "kind": "review",
        "experiment": None,
        "source_id": record.source_id,
        "drafts": [
            {"text": scrubber.filter_model_text(str(draft.report)), "status": draft.status, "arm": draft.arm}
            for draft in (list_run_drafts(run) if run else ())
        ],
        "seconds": review.seconds,
        "preferred": [] if review.draft is None else [review.draft],
        "draft_text": scrubber.filter_model_text(review.draft_text),
        "final_text": scrubber.scrub_reader_text(review.text),
        "edit_distance": review.edit_distance and round(review.edit_distance, 4),
    }


def _serialize_annotation(item: Item, annotation: Annotation, scrubber: Scrubber) -> Json:
    answer, options = annotation.answer, annotation.options
    # A person wrote the reference, so it is scrubbed like a reader's text.
    scrubs = [scrubber.scrub_reader_text if item.is_reference(d) else scrubber.filter_model_text for d in item.drafts]
    ranks = {draft: rank for drafts, rank in zip(options, answer.competition_ranks, strict=True) for draft in drafts}
    errors = []
    for mark in answer.error_marks:
        drafts = options[mark.option]
        texts = item.drafts[drafts[0]].report.texts
        sentence = None if mark.sentence is None else scrubs[drafts[0]](texts[mark.sentence])
        errors.append({"drafts": drafts, "sentence": sentence, "kind": mark.kind, "significant": mark.significant})
    return {
        "kind": "skip" if answer.skipped else "annotation",
        "experiment": item.experiment.name,
        "source_id": item.source_id,
        "drafts": [
            {"text": scrub(str(draft.report)), "status": draft.status, "arm": draft.arm}
            for draft, scrub in zip(item.drafts, scrubs, strict=True)
        ],
        "seconds": answer.seconds,
        "preferred": annotation.preferred_drafts,
        "none_acceptable": answer.none_acceptable,
        "shown": options,
        "places": [ranks.get(draft) for draft in range(len(item.drafts))],
        "errors": errors,
        "comment": scrubber.scrub_reader_text(answer.comment),
        "rule_picks": item.run.picks if item.run else {},
    }
