"""A decoded radiograph and its header."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sdr_core.imaging.views import Projection, parse_projection, parse_series_projection

_FOR_PROCESSING_DX_UID = "1.2.840.10008.5.1.4.1.1.1.1.1"


@dataclass(frozen=True, repr=False)
class Header:
    """Header values in DICOM notation, or "" if absent. It has no `repr`, to keep patient data out of logs."""

    patient_name: str = ""
    patient_id: str = ""
    patient_id_issuer: str = ""
    birth_date: str = ""
    sex: str = ""
    study_date: str = ""
    study_time: str = ""
    study_id: str = ""
    accession: str = ""
    referring_physician: str = ""
    modality: str = ""
    body_part: str = ""
    view: str = ""
    study_uid: str = ""
    series_uid: str = ""
    sop_uid: str = ""
    sop_class_uid: str = ""
    pixel_spacing: tuple[float, float] | None = None
    """Millimetres between rows, then between columns."""
    coded_view: str = ""
    """The terms of View Code Sequence, and of the view and patient orientation modifiers."""
    series_description: str = ""
    presentation_intent: str = ""
    orientation: str = ""
    age_years: float | None = None
    indication: str = ""
    priority: str = ""
    spacing_plane: str = ""
    """Where `pixel_spacing` holds: "detector", "patient" if it is calibrated, or "" if the header does not say."""

    @property
    def patient_key(self) -> tuple[str, ...]:
        return self.patient_id, self.patient_id_issuer, self.patient_name, self.birth_date

    @property
    def is_stat(self) -> bool:
        return self.priority == "STAT"

    @property
    def study_key(self) -> tuple[str, ...] | None:
        """The key that groups films into a study. It includes the patient, since anonymizers reuse UIDs."""
        return (self.study_uid, *self.patient_key) if self.study_uid else None

    @property
    def projection(self) -> Projection | None:
        return parse_series_projection(self.series_description) or parse_projection(f"{self.view} {self.coded_view}")

    @property
    def is_frontal(self) -> bool:
        return self.projection is Projection.FRONTAL

    @property
    def is_lateral(self) -> bool:
        return self.projection is Projection.LATERAL

    @property
    def is_for_processing(self) -> bool:
        """Whether the pixels are detector data that has not been processed for display."""
        return "PROCESSING" in self.presentation_intent.upper() or self.sop_class_uid == _FOR_PROCESSING_DX_UID

    @property
    def is_mirrored(self) -> bool:
        """Whether rows run to the patient's right and columns to the feet. A value's first letter is its main axis."""
        return [direction.strip()[:1] for direction in self.orientation.upper().split("\\")] == ["R", "F"]


@dataclass(frozen=True, eq=False)
class Radiograph:
    values: NDArray[np.uint16]
    """The film at its full depth. Higher is whiter, as bone is."""
    window: tuple[float, float]
    """The values that show as black and as white. Grey is linear between them."""
    header: Header = Header()
    notices: tuple[str, ...] = ()

    @classmethod
    def from_array(cls, pixels: NDArray[np.uint8]) -> Self:
        return cls(pixels.astype(np.uint16), (0.0, 255.0))

    def display(self) -> NDArray[np.uint8]:
        """The film through its window. The array is shared and read-only.

        >>> Radiograph(np.array([[0, 100, 300, 2000]], np.uint16), window=(100, 1100)).display().tolist()
        [[0, 0, 51, 255]]
        """
        return self._display

    def resize_to(self, width: int, height: int) -> Image.Image:
        """The displayed film, resized without keeping its aspect ratio. This is the models' input."""
        return Image.fromarray(self._display).resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)

    def resize_to_fit(self, longest_side: int) -> Image.Image:
        """The displayed film with its aspect ratio, downscaled if a side exceeds `longest_side`."""
        height, width = self.values.shape
        scale = min(1, longest_side / max(width, height))
        return self.resize_to(max(1, round(width * scale)), max(1, round(height * scale)))

    @cached_property
    def _display(self) -> NDArray[np.uint8]:
        greys = np.interp(np.arange(int(self.values.max()) + 1), self.window, (0, 255))
        pixels = greys.round().astype(np.uint8)[self.values]
        pixels.flags.writeable = False
        return pixels
