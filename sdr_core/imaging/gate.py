"""The gate: whether a radiograph is a complete, upright, frontal adult chest film, as the model requires."""

import re
from weakref import WeakKeyDictionary

import numpy as np

from sdr_core.imaging.gate_network import (
    MIN_STANDARD_DEVIATION,
    MIRROR_LOGIT_THRESHOLD,
    THUMBNAIL_SIZE,
    ImageKind,
    Prediction,
    classify_thumbnail,
)
from sdr_core.imaging.radiograph import Header, Radiograph
from sdr_core.imaging.views import Projection

MIN_SIDE_PIXELS = 128
MIN_AGE_YEARS = 18

_KIND_OBJECTIONS = {
    ImageKind.INVERTED: "The film looks inverted, with bone dark and air white.",
    ImageKind.TURNED: "The film looks sideways or upside down.",
    ImageKind.LATERAL: "This is a lateral view, and a draft needs the frontal film.",
    ImageKind.OTHER: "This image does not look like a chest film.",
    ImageKind.PARTIAL: "This image seems to show only part of a chest film, and a draft needs both lungs whole.",
}
_PROJECTION_OBJECTIONS = {
    Projection.LATERAL: _KIND_OBJECTIONS[ImageKind.LATERAL],
    Projection.DECUBITUS: "The header says that this is a decubitus view, and a draft needs a PA or AP film.",
    Projection.OBLIQUE: "The header says that this is an oblique view, and a draft needs a PA or AP film.",
}

# Body Part Examined is often free text, in any language, so a name that is not known here is left to the pixels.
_CHEST = re.compile("CHEST|TH?ORAX|LUNG")
_OTHER_BODY_PART = re.compile(
    r"EXTREM|SPINE|ABDOMEN|PELVIS|\b(SKULL|HEAD|JAW|NECK|BREAST|SHOULDER|CLAVICLE|ARM|HUMERUS|ELBOW|FOREARM|WRIST|HAND"
    r"|FINGER|THUMB|HIP|LEG|THIGH|FEMUR|KNEE|TIBIA|FIBULA|ANKLE|CALCANEUS|FOOT|TOE)S?\b"
)
_BREAST_AND_DENTAL_MODALITIES = ("MG", "IO", "PX")

# Study selection, the caller and `Drafter.draft` each query the gate about one film. The network runs once.
_predictions: WeakKeyDictionary[Radiograph, Prediction | None] = WeakKeyDictionary()


def objection(radiograph: Radiograph) -> str | None:
    """The reason not to draft from `radiograph`, in one sentence, or `None` if the gate accepts it."""
    return _check_header(radiograph.header) or _check_pixels(radiograph)


def is_frontal_chest(radiograph: Radiograph) -> bool:
    """Whether the film shows a chest from the front, even if it is cropped, mirrored or otherwise refused."""
    if _has_other_body_part(radiograph.header) or radiograph.header.projection not in (Projection.FRONTAL, None):
        return False
    prediction = _get_prediction(radiograph)
    return prediction is not None and prediction.kind in (ImageKind.CHEST, ImageKind.PARTIAL)


def _check_header(header: Header) -> str | None:
    if _has_other_body_part(header):
        return "The header says that this is not a chest film."
    if (projection := header.projection) in _PROJECTION_OBJECTIONS:
        return _PROJECTION_OBJECTIONS[projection]
    if header.is_for_processing:
        return "This is raw detector data (FOR PROCESSING), and a draft needs the FOR PRESENTATION image."
    if header.age_years is not None and header.age_years < MIN_AGE_YEARS:
        return f"The header says that the patient is a child (under {MIN_AGE_YEARS}), and the model is for adults."
    return None


def _check_pixels(radiograph: Radiograph) -> str | None:
    if min(radiograph.values.shape) < MIN_SIDE_PIXELS:
        return f"This image is too small for a chest film: a draft needs at least {MIN_SIDE_PIXELS} pixels a side."
    prediction = _get_prediction(radiograph)
    if prediction is None:
        return "This image is blank or only noise, not a chest film."
    if prediction.kind in _KIND_OBJECTIONS:
        return _KIND_OBJECTIONS[prediction.kind]
    if prediction.mirror_logit > MIRROR_LOGIT_THRESHOLD:
        return "The film looks mirrored, or the patient has dextrocardia: check the side marker."
    if radiograph.header.is_mirrored:
        return "The header says that the film is mirrored: check the side marker, and for dextrocardia."
    return None


def _get_prediction(radiograph: Radiograph) -> Prediction | None:
    """None for a blank image."""
    if radiograph not in _predictions:
        thumbnail = np.asarray(radiograph.resize_to(THUMBNAIL_SIZE, THUMBNAIL_SIZE), np.float32) / np.float32(255)
        _predictions[radiograph] = classify_thumbnail(thumbnail) if thumbnail.std() >= MIN_STANDARD_DEVIATION else None
    return _predictions[radiograph]


def _has_other_body_part(header: Header) -> bool:
    part = header.body_part.upper().replace("_", " ")
    return header.modality in _BREAST_AND_DENTAL_MODALITIES or bool(
        _OTHER_BODY_PART.search(part) and not _CHEST.search(part)
    )
