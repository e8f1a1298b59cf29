"""DICOM parsing: validation of a radiograph's dataset, and extraction of its `Header`."""

import io
import math
import zlib
from functools import partial

import pydicom
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.filereader import read_dataset, read_preamble

from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.imaging.age import read_age_years
from sdr_core.imaging.elements import read_code_string, read_items, read_numbers, read_texts
from sdr_core.imaging.order import read_indication, read_priority
from sdr_core.imaging.pixel_module import repair_pixel_module
from sdr_core.imaging.radiograph import Header
from sdr_core.imaging.sizes import check_bytes, check_frames, check_pixels
from sdr_core.imaging.views import VIEW_TERMS_BY_CODE

TRUNCATED_MESSAGE = "The DICOM file is truncated: its pixel data is missing or incomplete."
_UNDEFINED_LENGTH = 0xFFFFFFFF

_KEYWORDS = {
    "patient_name": "PatientName",
    "patient_id": "PatientID",
    "patient_id_issuer": "IssuerOfPatientID",
    "birth_date": "PatientBirthDate",
    "sex": "PatientSex",
    "study_date": "StudyDate",
    "study_time": "StudyTime",
    "study_id": "StudyID",
    "accession": "AccessionNumber",
    "referring_physician": "ReferringPhysicianName",
    "modality": "Modality",
    "body_part": "BodyPartExamined",
    "series_description": "SeriesDescription",
    "presentation_intent": "PresentationIntentType",
    "orientation": "PatientOrientation",
    "study_uid": "StudyInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "sop_uid": "SOPInstanceUID",
    "sop_class_uid": "SOPClassUID",
}

# Modality, a substring of the SOP class name, and the description for the error message.
_OTHER_KINDS = (
    ("CT", "CT Image", "a CT image"),
    ("MR", "MR Image", "an MR image"),
    ("US", "Ultrasound", "an ultrasound image"),
    ("NM", "Nuclear Medicine", "a nuclear medicine image"),
    ("PT", "Positron Emission", "a PET image"),
    ("XA", "Angiographic", "an angiogram"),
    ("SEG", "Segmentation", "a segmentation"),
    ("SR", "SR Storage", "a structured report"),
    ("PR", "Presentation State", "a presentation state"),
    ("ECG", "Waveform", "a waveform"),
    (None, "Encapsulated PDF", "a PDF document"),
)


class _ReadLimitedBuffer(io.BytesIO):
    """Bounds the element count, and so the memory, of a parse. pydicom reads an element in two or three calls."""

    read_count = 0

    def read(self, size: int | None = -1) -> bytes:
        self.read_count += 1
        if self.read_count > 3 * limits.DICOM_ELEMENTS:
            raise InputError(f"The DICOM file holds more than the limit of {limits.DICOM_ELEMENTS:,} elements.")
        return super().read(size)


def is_dicom(data: bytes) -> bool:
    """Whether `data` has the DICM prefix or, with no preamble, starts with a tag of group 2 or 8."""
    return data[128:132] == b"DICM" or data.startswith((b"DICM", b"\x02\x00", b"\x08\x00", b"\x00\x08"))


def read_film_dataset(data: bytes) -> Dataset:
    """Parse `data` and check that it is one complete radiograph within the limits. The pixels are not decoded."""
    dataset = _parse_dataset(data)
    _check_modality(dataset)
    if "PixelData" not in dataset:
        raise InputError(TRUNCATED_MESSAGE)
    pixels = dataset.get_item("PixelData")
    if isinstance(pixels, RawDataElement) and pixels.length not in (_UNDEFINED_LENGTH, len(pixels.value or b"")):
        raise InputError(TRUNCATED_MESSAGE)
    check_pixels(dataset.Rows * dataset.Columns)
    repair_pixel_module(dataset)
    check_frames(dataset.NumberOfFrames)
    return dataset


def build_header(dataset: Dataset) -> Header:
    texts = {field: "\\".join(read_texts(dataset, keyword)) for field, keyword in _KEYWORDS.items()}
    coded_view = " ".join(_read_code_terms(dataset, "ViewCodeSequence"))
    pixel_spacing, spacing_plane = _read_pixel_spacing(dataset)
    return Header(
        **texts,
        view="\\".join(read_texts(dataset, "ViewPosition")) or coded_view,
        coded_view=" ".join(filter(None, (coded_view, *_read_modifier_terms(dataset)))),
        age_years=read_age_years(dataset),
        indication=read_indication(dataset),
        priority=read_priority(dataset),
        pixel_spacing=pixel_spacing,
        spacing_plane=spacing_plane,
    )


def list_notices(header: Header) -> tuple[str, ...]:
    notices = []
    if missing := [name for name, text in {"body part": header.body_part, "view": header.view}.items() if not text]:
        notices.append(f"The header names no {' or '.join(missing)}.")
    if header.is_mirrored:
        notices.append("The header puts the patient's right on the right of the image: check the side marker.")
    return tuple(notices)


def _read_pixel_spacing(dataset: Dataset) -> tuple[tuple[float, float] | None, str]:
    """The spacing and its plane. By PS3.3 10.7.1.1, a Pixel Spacing that differs from the imager's is calibrated."""
    stated, imager = (
        (values[0], values[-1]) if len(values) in (1, 2) and min(values) > 0 else None
        for values in (read_numbers(dataset, "PixelSpacing"), read_numbers(dataset, "ImagerPixelSpacing"))
    )
    if imager and (not stated or all(map(partial(math.isclose, rel_tol=0.005), stated, imager, strict=True))):
        return stated or imager, "detector"
    is_calibrated = stated and (imager or read_code_string(dataset, "PixelSpacingCalibrationType"))
    return stated, "patient" if is_calibrated else ""


def _read_code_terms(dataset: Dataset, keyword: str) -> list[str]:
    """Each item's View Position term, or its Code Meaning if the code is not in `VIEW_TERMS_BY_CODE`."""
    return [
        VIEW_TERMS_BY_CODE.get(read_code_string(item, "CodeValue")) or read_code_string(item, "CodeMeaning")
        for item in read_items(dataset, keyword)
    ]


def _read_modifier_terms(dataset: Dataset) -> list[str]:
    """The modifiers of the view and of the patient's orientation, where a DX image records a decubitus position."""
    views, orientations = read_items(dataset, "ViewCodeSequence"), read_items(dataset, "PatientOrientationCodeSequence")
    terms = _read_code_terms(dataset, "PatientOrientationCodeSequence")
    for item in (dataset, *views, *orientations):
        terms += _read_code_terms(item, "ViewModifierCodeSequence")
        terms += _read_code_terms(item, "PatientOrientationModifierCodeSequence")
    return terms


def _parse_dataset(data: bytes) -> Dataset:
    data = data if data[128:132] == b"DICM" else data.removeprefix(b"DICM")
    file = _ReadLimitedBuffer(data)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        # pydicom would inflate it with no limit.
        inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(), limits.FILE_BYTES + 1)
        check_bytes(len(inflated))
        dataset = read_dataset(_ReadLimitedBuffer(inflated), False, True)
        dataset.file_meta = FileMetaDataset(meta)
        return dataset
    dataset = pydicom.dcmread(_ReadLimitedBuffer(data), force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset


def _check_modality(dataset: Dataset) -> None:
    sop_class = uid.UID(str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID", "")))
    for modality, words, kind in _OTHER_KINDS:
        if words in sop_class.name or read_code_string(dataset, "Modality") == modality:
            raise InputError(f"This DICOM file is {kind}, not a radiograph.")
    if sop_class.type == "SOP Class" and "Image Storage" not in sop_class.name:
        raise InputError(f"This DICOM file is of the class {sop_class.name}, not a radiograph.")
