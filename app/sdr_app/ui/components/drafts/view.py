"""A run as the browser receives it: the rendered board, and the fields that other components read."""

from collections import defaultdict
from typing import Any

from sdr_app.services.agreement import get_stance
from sdr_app.services.jobs import JobResult
from sdr_app.ui.components import render_template
from sdr_app.web.access import Caller
from sdr_core.drafting.explanation import trace_drafts
from sdr_core.drafting.run import Draft, Run
from sdr_core.generators.protocol import DraftStatus
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.headers import match_header
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.settings import Policy

# The study UID and the patient ID of the sample film, whose finding is known.
_SAMPLE_IDS = "1.3.6.1.4.1.5962.1.2.9.20040826185059.5457", "9RG1"


def build_run_view(
    run: Run | None,
    result: JobResult | None,
    *,
    is_loading: bool = False,
    is_sample: bool = False,
) -> dict[str, Any]:
    """`result` is `None` while the run is in progress."""
    drafts = [_describe_draft(draft, result is not None) for draft in run.drafts] if run else []
    options = {"is_loading": is_loading, "is_sample": is_sample}
    template_functions = {"get_tail": get_unparsed_text, "list_findings": list_named_findings, "get_stance": get_stance}
    groups = _group_drafts(run) if run and run.selected else {}
    return {
        "html": render_template(
            "drafts/board.html", run=run, result=result, drafts=drafts, groups=groups, **options, **template_functions
        ),
        "id": result and result.run_id,
        "result": result,
        "model": run and run.started.model.name,
        "settings": run and run.started.settings,
        "selected": run.selected.draft if run and run.selected else None,
        "drafts": drafts,
    }


def build_study_run_view(
    caller: Caller, study_id: str, film_id: str, run: Run | None, result: JobResult
) -> dict[str, Any]:
    """The view of a run that has ended, with the study's updated list of runs."""
    view = build_run_view(run, result, is_sample=is_sample_study(caller, study_id))
    return view | {"film_id": film_id, "runs": list_run_summaries(caller, study_id)}


def is_sample_study(caller: Caller, study_id: str) -> bool:
    header = caller.store.studies.get(study_id).film.header
    return (header.study_uid, header.patient_id) == _SAMPLE_IDS


def list_run_summaries(caller: Caller, study_id: str) -> list[dict[str, Any]]:
    """The study's stored runs, newest first."""
    runs, summaries = caller.store.runs.list_for_study(study_id, caller.reader.name), []
    for index, run in enumerate(runs):
        model, settings = run.started.model.name, run.started.settings
        parts = [f"Run {len(runs) - index}", len(caller.context.models.drafters) > 1 and model]
        parts += [f"K {settings.k}", f"seed {settings.seed}", settings.policy is Policy.OFF and "unpruned"]
        label = " · ".join(part for part in parts if part)
        summaries.append({"id": run.id, "film_id": run.film_id, "model": model, "label": label})
    return summaries


def format_not_assessed(findings: tuple[str, ...]) -> str:
    labels = ", ".join(FINDINGS[finding].label.lower() for finding in findings)
    return labels and f"Not assessed by the model: {labels}."


def get_unparsed_text(draft: Draft) -> str:
    """The raw text after the draft's last complete sentence, without a section header."""
    text = draft.text
    # Word by word, since the parser drops the markup and line breaks between words.
    for word in " ".join(sentence.text for sentence in draft.sentences).split():
        _, found, rest = text.partition(word)
        text = rest if found else text
    text = text.lstrip(" \n#*_-")
    return header.remainder if (header := match_header(text)) else text


def _group_drafts(run: Run) -> dict[tuple[str, ...], list[int]]:
    """The drafts that report each set of findings. The chosen draft is first, and pruned ones last in their group."""
    traces, groups = trace_drafts(run), defaultdict[tuple[str, ...], list[int]](list)
    ranks = [(draft is not run.winner, draft.status is not DraftStatus.COMPLETE) for draft in run.drafts]
    for index in sorted(range(len(ranks)), key=ranks.__getitem__):
        draft = run.drafts[index]
        rival = draft.pruned.rival if draft.pruned and draft.status is DraftStatus.PRUNED else None
        groups[traces[index if rival is None else rival].findings].append(index)
    return groups


def _describe_draft(draft: Draft, is_ended: bool) -> dict[str, Any]:
    report = draft.report
    return {
        "status": draft.status or ("stopped" if is_ended else "writing"),
        "tokens": draft.tokens,
        "sentences": [{"section": sentence.section, "text": sentence.text} for sentence in draft.sentences],
        "report": {"findings": " ".join(report.findings), "impression": " ".join(report.impression)},
        "text": str(report),
    }
