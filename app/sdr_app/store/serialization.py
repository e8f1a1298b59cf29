"""The stored JSON formats. Keys are written out, so that renaming a dataclass field cannot change a format."""

from typing import Any

from sdr_app.store.answers import Answer, ErrorKind, ErrorMark
from sdr_app.store.protocols import Arm, ArmKind, ModelSource, Protocol
from sdr_core.imaging.radiograph import Header
from sdr_core.reports.report import Report
from sdr_core.settings import Rule

type Json = dict[str, Any]

# Each key is the name of a `Header` field. Rows of revision 0001 lack the last eight, and of 0002 the last three.
HEADER_KEYS = (
    *("patient_name", "patient_id", "patient_id_issuer", "birth_date", "sex", "study_date", "study_time", "study_id"),
    *("accession", "referring_physician", "modality", "body_part", "view", "study_uid", "series_uid", "sop_uid"),
    *("sop_class_uid", "pixel_spacing"),
    *("coded_view", "series_description", "presentation_intent", "orientation", "age_years"),
    *("indication", "priority", "spacing_plane"),
)


def serialize_header(header: Header) -> Json:
    return {key: getattr(header, key) for key in HEADER_KEYS}


def deserialize_header(fields: Json) -> Header:
    converted: Json = {"pixel_spacing": fields["pixel_spacing"] and tuple(fields["pixel_spacing"])}
    return Header(**fields | converted)


def serialize_report(report: Report) -> Json:
    return {"findings": report.findings, "impression": report.impression}


def deserialize_report(fields: Json) -> Report:
    return Report(tuple(fields["findings"]), tuple(fields["impression"]))


def serialize_answer(answer: Answer) -> Json:
    return {
        "ranks": answer.ranks,
        "none_acceptable": answer.none_acceptable,
        "mistakes": [
            {"option": mark.option, "sentence": mark.sentence, "kind": mark.kind, "significant": mark.significant}
            for mark in answer.error_marks
        ],
        "comment": answer.comment,
        "seconds": answer.seconds,
        "skipped": answer.skipped,
    }


def deserialize_answer(fields: Json) -> Answer:
    marks = tuple(
        ErrorMark(mark["option"], mark["sentence"], ErrorKind(mark["kind"]), mark["significant"])
        for mark in fields["mistakes"]
    )
    ranks, skipped = tuple(fields["ranks"]), fields.get("skipped", False)
    return Answer(ranks, fields["none_acceptable"], marks, fields["comment"], fields["seconds"], skipped)


def serialize_protocol(protocol: Protocol) -> Json:
    return {
        "arms": list(map(_serialize_arm, protocol.arms)),
        "readers": protocol.readers,
        "readers_per_study": protocol.readers_per_study,
        "drafts_per_arm": protocol.drafts_per_arm,
        "k": protocol.k,
        "seed": protocol.seed,
        "corpus": protocol.corpus,
        "merge_paraphrases": protocol.merge_paraphrases,
        "show_reference": protocol.show_reference,
        "reveal_selection": protocol.reveal_selection,
    }


def deserialize_protocol(fields: Json) -> Protocol:
    converted: Json = {"arms": tuple(map(_deserialize_arm, fields["arms"])), "readers": tuple(fields["readers"])}
    return Protocol(**fields | converted)


def _serialize_arm(arm: Arm) -> Json:
    fields: Json = {"name": arm.name, "kind": arm.kind, "rule": arm.rule, "source": None}
    if source := arm.source:
        keys = "model", "endpoint", "prompt", "fingerprint", "served_name"
        fields["source"] = {key: getattr(source, key) for key in keys}
    return fields


def _deserialize_arm(fields: Json) -> Arm:
    source, rule = fields["source"], fields["rule"]
    return Arm(fields["name"], ArmKind(fields["kind"]), source and ModelSource(**source), rule and Rule(rule))
