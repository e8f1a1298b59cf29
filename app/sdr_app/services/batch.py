"""Drafts many studies concurrently, and yields the results in input order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sdr_core.drafting.concurrency import EventCollector, map_runs
from sdr_core.drafting.run import Run
from sdr_core.drafting.serialization import serialize_run
from sdr_core.errors import InputError, SdrError
from sdr_core.generators.protocol import DraftStatus
from sdr_core.imaging.gate import objection
from sdr_core.imaging.sources import RejectedFile
from sdr_core.imaging.studies import SourceFilm, SourceStudy
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.settings import Settings
from sdr_core.startup import accelerate_startup

if TYPE_CHECKING:
    from sdr_core.drafting.drafter import Drafter


@dataclass(frozen=True)
class StudyResult:
    source: str
    run: Run | None = None
    error: str | None = None
    notices: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        if self.run is None:
            return {"source": self.source, "error": self.error}
        return {"source": self.source, **serialize_run(self.run), "notices": self.notices}


def draft_studies(
    studies: Sequence[SourceStudy | RejectedFile], load: Callable[[], Drafter], settings: Settings, override: bool
) -> Iterator[StudyResult]:
    """An error in one study does not stop the others. `load` is called only if some study has a film."""
    with accelerate_startup():
        drafter = load() if any(isinstance(study, SourceStudy) for study in studies) else None

    def draft_study(study: SourceStudy | RejectedFile, collect_events: EventCollector) -> StudyResult:
        if isinstance(study, RejectedFile):
            return StudyResult(study.source, error=study.error)
        assert drafter
        try:
            film, radiograph = study.open_frontal()
            reason = objection(radiograph)
            if reason and not override:
                raise InputError(reason)
            notices = (*radiograph.notices, *([f"Overridden: {reason}"] if reason else []))
            notices += _describe_other_frontals(study, film)
            study_drafter = replace(drafter, corpus=drafter.corpus.exclude_study(film.source))
            run = Run.of(collect_events(study_drafter.draft(radiograph, settings, override=override)))
            return StudyResult(study.source, run, notices=notices)
        except SdrError as error:
            return StudyResult(study.source, error=str(error))

    yield from map_runs(draft_study, studies)


def _describe_other_frontals(study: SourceStudy, selected: SourceFilm) -> tuple[str, ...]:
    return tuple(
        f"The study has another frontal film, which the model did not see: {film.source}. "
        f"The draft is from {selected.source} only."
        for film in study.find_other_frontals(selected)
    )


def format_result(result: StudyResult) -> str:
    """The selected report, followed by its notices and warnings."""
    run = result.run
    assert run and run.selected and run.winner
    notes = [*result.notices, *(flag.message for flag in run.selected.flags if flag.draft == run.selected.draft)]
    if run.winner.status is not DraftStatus.COMPLETE:
        notes.append("No draft was completed, so this one is truncated.")
    notes += dict.fromkeys(draft.error for draft in run.drafts if draft.error)
    if run.selected.not_assessed:
        notes.append(f"Not assessed: {', '.join(FINDINGS[name].label.lower() for name in run.selected.not_assessed)}.")
    notes.append("Unreviewed draft from a research tool. Not for clinical use.")
    return "\n".join([str(run.winner.report), "", "Notes:", *(f"- {note}" for note in notes)])
