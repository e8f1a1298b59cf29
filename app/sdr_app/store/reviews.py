"""Reviews: a reader's preferred draft and final report."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rapidfuzz.distance import Levenshtein
from sqlalchemy import Connection, Row, select

from sdr_app.store.audit import Action, insert_audit_entry
from sdr_app.store.database import Repository
from sdr_app.store.errors import NotFoundError
from sdr_app.store.reading_times import pop_reading_time
from sdr_app.store.revisions import IS_ACTIVE, add_revision, require_revision, select_revisions, validate_revision
from sdr_app.store.runs import StoredDraft, find_run, is_visible_to
from sdr_app.store.schema.reviews import reviews
from sdr_app.store.schema.runs import runs
from sdr_app.store.studies import find_study
from sdr_core.errors import InputError
from sdr_core.generators.protocol import DraftStatus
from sdr_core.reports.checks import check_report
from sdr_core.reports.report import Report

# The headings and list markers that `str(Report)` adds.
_MARKUP = re.compile(r"^(\w+:|- )", re.MULTILINE)


@dataclass(frozen=True, repr=False)
class ReportContext:
    """The sections that precede the Findings. They are patient data, and no part of `Review.text`."""

    indication: str = ""
    technique: str = ""
    comparison: str = ""

    @property
    def sections(self) -> dict[str, str]:
        """The text under each title, except empty ones."""
        texts = {"Indication": self.indication, "Technique": self.technique, "Comparison": self.comparison}
        return {title: text.strip() for title, text in texts.items() if text.strip()}


@dataclass(frozen=True)
class Override:
    """A serious alert of `check_report` that the report had when the reader saved it."""

    kind: str
    finding: str | None
    message: str


_NO_CONTEXT = ReportContext()


@dataclass(frozen=True)
class Review:
    study_id: str
    reader: str
    revision: int
    film_id: str
    run_id: str | None
    """`None`, like `draft`, for a note that was written with no draft, as on a refused film."""
    draft: int | None
    draft_text: str
    """The preferred draft as the reader received it. Empty for a note."""
    findings: str
    impression: str
    seconds: float
    """The reading time up to this revision, earlier revisions included."""
    created: datetime
    context: ReportContext = _NO_CONTEXT
    overrides: tuple[Override, ...] = ()

    @property
    def text(self) -> str:
        """The final Findings and Impression, in the template of `draft_text`."""
        return str(Report((" ".join(self.findings.split()),), (" ".join(self.impression.split()),)))

    @property
    def edit_distance(self) -> float | None:
        """The normalized word-level Levenshtein distance from `draft_text` to `text`: 0 is unedited, 1 rewritten."""
        if self.run_id is None:
            return None
        return Levenshtein.normalized_distance(_split_words(self.draft_text), _split_words(self.text))


class Reviews(Repository):
    def save(
        self,
        run_id: str,
        reader: str,
        *,
        draft: int,
        findings: str,
        impression: str,
        seconds: float,
        based_on: int,
        base_text: str = "",
        context: ReportContext = _NO_CONTEXT,
    ) -> Review:
        """Save the revision after `based_on`, which is 0 if the reader has no review of the study.

        `base_text` is the draft's text when the reader started from it. `seconds` is added to their reading time.
        """
        with self._database.begin_write() as connection:
            run = find_run(connection, runs.c.id == run_id, is_visible_to(reader))
            if not 0 <= draft < len(run.drafts):
                raise InputError(f"draft must be in 0..{len(run.drafts) - 1}, got {draft}.")
            base = _find_base(run.drafts[draft], base_text)
            incomplete = run.drafts[draft].status is DraftStatus.PRUNED or base != run.drafts[draft].report
            if incomplete and f"{findings} {impression}".split() == " ".join(base.texts).split():
                raise InputError("The report is the start of a pruned draft. Prefer that draft again to finish it.")
            origin = {"film_id": run.film_id, "run_id": run_id, "draft": draft, "draft_text": str(base)}
            return _add_review(
                connection, run.study_id, reader, findings, impression, context, seconds, based_on, origin
            )

    def save_note(
        self,
        study_id: str,
        film_id: str,
        reader: str,
        *,
        findings: str,
        impression: str,
        seconds: float,
        based_on: int,
        context: ReportContext = _NO_CONTEXT,
    ) -> Review:
        """Like `save`, for a report that started from no draft."""
        with self._database.begin_write() as connection:
            origin = {"film_id": find_study(connection, study_id).get_film(film_id).id, "draft_text": ""}
            return _add_review(connection, study_id, reader, findings, impression, context, seconds, based_on, origin)

    def withdraw(self, study_id: str, reader: str, *, revision: int) -> None:
        """Withdraw the reader's review, with its earlier revisions. `revision` must be the latest."""
        with self._database.begin_write() as connection:
            if not _list_revisions(connection, study_id, reader):
                raise NotFoundError("You have no saved review of this study.")
            require_revision(connection, study_id, reader, revision)
            active = reviews.update().filter_by(study_id=study_id, reader=reader).where(IS_ACTIVE)
            connection.execute(active.values(withdrawn=datetime.now(UTC)))
            insert_audit_entry(connection, reader, Action.WITHDREW, study_id)

    def list_revisions(self, study_id: str, reader: str) -> list[Review]:
        """The reader's revisions, oldest first, except withdrawn ones."""
        with self._database.begin_read() as connection:
            return _list_revisions(connection, study_id, reader)


def load_review(row: Row[Any]) -> Review:
    key, origin = (row.study_id, row.reader, row.revision), (row.film_id, row.run_id, row.draft, row.draft_text)
    context = ReportContext(row.indication, row.technique, row.comparison)
    overrides = tuple(Override(item["kind"], item["finding"], item["message"]) for item in row.overrides)
    return Review(*key, *origin, row.findings, row.impression, row.seconds, row.created, context, overrides)


def _list_revisions(connection: Connection, study_id: str, reader: str) -> list[Review]:
    return [load_review(row) for row in connection.execute(select_revisions(study_id, reader))]


def _add_review(
    connection: Connection,
    study_id: str,
    reader: str,
    findings: str,
    impression: str,
    context: ReportContext,
    seconds: float,
    based_on: int,
    origin: dict[str, Any],
) -> Review:
    validate_revision(findings + impression, seconds)
    validate_revision(context.indication + context.technique + context.comparison, seconds)
    if not (findings + impression).strip():
        raise InputError("The report is empty.")
    query = select(reviews.c.seconds).filter_by(study_id=study_id, reader=reader).order_by(reviews.c.revision.desc())
    seconds += (connection.scalar(query) or 0) + pop_reading_time(connection, study_id, reader)
    overrides = [
        {"kind": alert.kind, "finding": alert.finding, "message": alert.message}
        for alert in check_report(findings, impression, context.comparison)
        if alert.is_serious
    ]
    fields = {"findings": findings, "impression": impression, "seconds": seconds, "overrides": overrides, **origin}
    fields |= {"indication": context.indication, "technique": context.technique, "comparison": context.comparison}
    add_revision(connection, study_id, reader, based_on, **fields)
    if overrides:
        insert_audit_entry(connection, reader, Action.OVERRODE_CHECKS, study_id)
    insert_audit_entry(connection, reader, Action.REVIEWED, study_id)
    return _list_revisions(connection, study_id, reader)[-1]


def _find_base(draft: StoredDraft, base_text: str) -> Report:
    """The prefix of `draft` that has the words of `base_text`, or else the whole draft.

    It is a proper prefix if the draft was pruned when the reader started from it, and was finished afterwards.
    """
    sentences, words = draft.report.sentences, _split_words(base_text)
    prefixes = (Report.from_sentences(sentences[:count]) for count in range(1, len(sentences)))
    return next((prefix for prefix in prefixes if _split_words(str(prefix)) == words), draft.report)


def _split_words(text: str) -> list[str]:
    return _MARKUP.sub("", text).split()
