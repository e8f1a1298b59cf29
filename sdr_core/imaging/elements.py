"""Tolerant readers of DICOM element values. An absent, empty or malformed element gives an empty list."""

import math

from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.sequence import Sequence


def read_texts(dataset: Dataset, keyword: str) -> list[str]:
    value = dataset.get(keyword)
    values = value if isinstance(value, MultiValue) else [value]
    return [text for item in values if item is not None and (text := str(item).strip(" \0"))]


def read_code_string(dataset: Dataset, keyword: str) -> str:
    """The first value in upper case, or ""."""
    return next(iter(read_texts(dataset, keyword)), "").upper()


def read_numbers(dataset: Dataset, keyword: str) -> list[float]:
    """The element's values, if all are finite numbers."""
    try:
        values = [number for text in read_texts(dataset, keyword) for number in _parse_decimal_string(text)]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def read_items(dataset: Dataset, keyword: str) -> list[Dataset]:
    value = dataset.get(keyword)
    return list(value) if isinstance(value, Sequence) else []


def _parse_decimal_string(text: str) -> list[float]:
    """Some writers use a comma as the decimal separator, and others as the value delimiter.

    >>> _parse_decimal_string("0,143"), _parse_decimal_string("0.1,0.2")
    ([0.143], [0.1, 0.2])
    """
    parts = text.split(",")
    return [float(part) for part in parts] if all("." in part for part in parts) else [float(text.replace(",", "."))]
