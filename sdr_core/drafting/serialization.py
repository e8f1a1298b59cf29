"""The JSON form of events and runs. Every field name is written out, so that a rename cannot change a format."""

from dataclasses import Field, fields
from enum import Enum, EnumType
from functools import cache
from typing import Any, get_args, get_origin

from sdr_core.corpus.match import Match
from sdr_core.drafting.events import Event, Finished, Matched, Pruned, Selected, Started, Text
from sdr_core.drafting.run import Draft, Run
from sdr_core.generators.protocol import ModelInfo
from sdr_core.modeling.cue import Region
from sdr_core.selection.results import FindingCount, Flag
from sdr_core.settings import Settings

type Json = dict[str, Any]

_KEYS: dict[type, str] = {
    Started: "model corpus settings kind",
    Text: "draft text tokens step cue ruled_out regions rejected is_checked kind",
    Matched: "draft section text match distance tokens unchecked regions kind",
    Pruned: "draft reason message distance tokens rival kind",
    Finished: "draft status tokens error kind",
    Selected: "draft distances tally flags not_assessed tokens_saved kind",
    ModelInfo: "name destination findings_first can_continue precision checked",
    Settings: "k seed temperature max_tokens rule metric cost aggregate neighbours policy threshold margin",
    Match: "text report_id cost conflicts",
    Region: "finding box",
    FindingCount: "finding label named denied silent stopped critical precision cued",
    Flag: "kind draft message finding",
}
"""The JSON keys of each class, in the order of its fields. The fields' own names are never stored."""

_EVENT_TYPES = {event_type.kind: event_type for event_type in get_args(Event)}


def serialize_event(event: Event) -> Json:
    return _serialize(event)


def deserialize_event(data: Json) -> Event:
    """A key that an earlier release did not write gets its field's default."""
    return _deserialize(_EVENT_TYPES[data["kind"]], data)


def serialize_run(run: Run) -> Json:
    """The object that `sdr draft --json` prints."""
    selected = serialize_event(run.selected) if run.selected else {}
    return {
        "selected": selected.get("draft"),
        "drafts": [_serialize_draft(draft) for draft in run.drafts],
        **{key: value for key, value in selected.items() if key not in ("draft", "kind")},
        "model": run.started.model.name,
        "corpus": run.started.corpus,
        "settings": _serialize(run.started.settings),
    }


def _serialize_draft(draft: Draft) -> Json:
    sentences = [
        {key: sentence[key] for key in ("section", "text", "match", "unchecked", "regions")}
        for sentence in map(serialize_event, draft.sentences)
    ]
    data = {"status": _serialize(draft.status), "tokens": draft.tokens, "sentences": sentences}
    if draft.pruned:
        data["pruning"] = {"reason": draft.pruned.reason, "message": draft.pruned.message}
    if draft.error:
        data["error"] = draft.error
    return data


def _serialize(value: Any) -> Any:
    value_type: type = type(value)
    if value_type in _KEYS:
        return {key: _serialize(getattr(value, field.name)) for key, field in _map_keys(value_type).items()}
    if isinstance(value, tuple):
        return [_serialize(item) for item in value]
    return value.value if isinstance(value, Enum) else value


def _deserialize(annotation: Any, data: Any) -> Any:
    if annotation in _KEYS:
        stored = ((field, data[key]) for key, field in _map_keys(annotation).items() if key in data)
        return annotation(**{field.name: _deserialize(field.type, value) for field, value in stored})
    if get_origin(annotation) is tuple:
        return tuple(_deserialize(get_args(annotation)[0], item) for item in data)
    return annotation(data) if isinstance(annotation, EnumType) else data


@cache
def _map_keys(dataclass_type: type) -> dict[str, Field]:
    return dict(zip(_KEYS[dataclass_type].split(), fields(dataclass_type), strict=True))
