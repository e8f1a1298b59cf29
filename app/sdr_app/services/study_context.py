"""The clinical context of a study, from its headers, in the words that a reader sees."""

from collections.abc import Sequence
from dataclasses import dataclass

from sdr_app.services.priors import find_prior_studies, format_comparison, format_date
from sdr_app.store.reviews import ReportContext
from sdr_app.store.store import Store
from sdr_app.store.studies import StoredStudy
from sdr_core.imaging.radiograph import Header
from sdr_core.imaging.views import Projection, parse_frontal_direction

_SEXES = {"F": "Female", "M": "Male", "O": "Other"}
_SPACING_NOTES = {
    "detector": "Millimetres are at the detector, so anatomy is magnified.",
    "patient": "Millimetres are calibrated for the patient's plane.",
    "": "The header does not say whether its millimetres are at the detector or calibrated.",
}


@dataclass(frozen=True, repr=False)
class StudyContext:
    """Each text is "" if no header of the study has it."""

    age: str
    sex: str
    indication: str
    priority: str
    report_context: ReportContext
    """The initial text of the report's Indication, Technique and Comparison."""


def get_study_context(store: Store, study: StoredStudy) -> StudyContext:
    """A value comes from the film to draft from or, if that lacks it, from the study's other films."""
    films = sorted(study.films, key=lambda film: film.id != study.film.id)
    headers = [film.header for film in films]
    age_years = next((header.age_years for header in headers if header.age_years), None)
    sex, indication, priority = (
        next(filter(None, (getattr(header, name) for header in headers)), "")
        for name in ("sex", "indication", "priority")
    )
    return StudyContext(
        age=_format_age(age_years) if age_years else "",
        sex=_SEXES.get(sex.upper(), sex),
        indication=indication,
        priority="STAT" if any(header.is_stat for header in headers) else priority.capitalize(),
        report_context=ReportContext(indication, _describe_technique(study, headers), _describe_prior(store, study)),
    )


def describe_spacing(header: Header) -> str:
    """The note beside a measurement on this film."""
    if header.pixel_spacing is None:
        return "The film has no pixel spacing, so lengths are in pixels."
    return _SPACING_NOTES[header.spacing_plane]


def _format_age(years: float) -> str:
    if years >= 2:
        return f"{int(years)} years"
    count, unit = (round(years * 12), "month") if years >= 1 / 12 else (round(years * 365.25), "day")
    return f"{count} {unit}{'' if count == 1 else 's'}"


def _describe_technique(study: StoredStudy, headers: Sequence[Header]) -> str:
    """It is empty unless a header names a view. A refused film may not be of the chest."""
    views = list(dict.fromkeys(filter(None, map(_describe_view, headers))))
    if not views:
        return ""
    listed = f"{', '.join(views[:-1])} and {views[-1]} views" if len(views) > 1 else f"{views[0]} view"
    return f"{listed[0].upper()}{listed[1:]}{'' if study.film.objection else ' of the chest'}."


def _describe_view(header: Header) -> str:
    if header.projection is Projection.FRONTAL:
        return parse_frontal_direction(f"{header.view} {header.coded_view}") or "frontal"
    return header.projection.name.lower() if header.projection else ""


def _describe_prior(store: Store, study: StoredStudy) -> str:
    """The latest stored prior that the gate accepts, if the dates show that it is one."""
    dates = (format_date(prior.film.header) for prior in find_prior_studies(store, study) if not prior.film.refused)
    date = next(dates, "") if format_date(study.film.header) else ""
    return format_comparison(date) if date else "None."
