"""Modality and VOI lookup tables (DICOM PS3.3 C.11.1.1 and C.11.2.1.1).

pydicom's readers reject 8-bit entries packed in pairs and some bit depths, and wrap an 8-bit table's index at 256.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from sdr_core.imaging.elements import read_items

_WORD_RANGE = 2**16


@dataclass(frozen=True, eq=False)
class LookupTable:
    first_input: int
    """The input that maps to `entries[0]`, modulo 2 ** 16: writers confuse the VRs US and SS."""
    entries: NDArray[np.uint16]

    def apply(self, inputs: NDArray[np.integer | np.floating]) -> NDArray[np.float64]:
        """Inputs outside the table map to its first or last entry."""
        half_length, input_center = len(self.entries) / 2, (inputs.min() + inputs.max()) / 2
        signed = self.first_input - _WORD_RANGE if self.first_input >= _WORD_RANGE // 2 else self.first_input
        first_input = min(self.first_input, signed, key=lambda first: abs(first + half_length - input_center))
        indices = (inputs.round() - first_input).clip(0, len(self.entries) - 1)
        return self.entries[indices.astype(int)].astype(float)


def read_lookup_table(dataset: Dataset, keyword: str) -> LookupTable | None:
    """The first item of the sequence that has a descriptor and data. Raises `ValueError` if they disagree."""
    little_endian = dataset.file_meta.TransferSyntaxUID.is_little_endian
    for item in read_items(dataset, keyword):
        descriptor = _read_words(item, "LUTDescriptor", little_endian)
        if descriptor.size and (entries := _read_words(item, "LUTData", little_endian)).size:
            entry_count, first_input, bit_depth = descriptor.tolist()
            entry_count = entry_count or _WORD_RANGE
            if bit_depth <= 8 and entries.size == (entry_count + 1) // 2:
                entries = entries.astype("<u2").view(np.uint8).astype(np.uint16)
            if entries.size < entry_count:
                raise ValueError(f"LUTData has {entries.size} entries, and LUTDescriptor specifies {entry_count}.")
            return LookupTable(first_input, entries[:entry_count])
    return None


def _read_words(item: Dataset, keyword: str, little_endian: bool) -> NDArray[np.uint16]:
    value = item.get(keyword)
    if isinstance(value, bytes):
        return np.frombuffer(value, "<u2" if little_endian else ">u2").astype(np.uint16)
    return np.array([] if value is None else value, np.int64, ndmin=1).astype(np.uint16)
