"""The JSON format of `checkpoint.json` and `calibration.json`."""

from pathlib import Path

from pydantic import TypeAdapter, with_config

from sdr_core.errors import InputError
from sdr_core.files import create_file_atomically

_CHECKPOINT_KEYS = ("name", "base", "image_size", "max_tokens", "findings_first", "detection", "training", "format")
_CALIBRATION_KEYS = ("findings", "claims", "finding", "output", "logit_scale", "has_region")
_THRESHOLD_KEYS = ("report_above", "hedge_below", "rule_out_below")
_DETAIL_KEYS = ("one_side_above", "both_sides_below", "upper_zone_below", "lower_zone_above", "mild_below")
_COUNT_KEYS = ("positives", "named", "reported", "hits")
_PROBABILITY_KEYS = ("population", "probability_fit", "score_bins", "region_cases", "region_hits")
_KEY_GROUPS = (_CHECKPOINT_KEYS, _CALIBRATION_KEYS, _THRESHOLD_KEYS, _DETAIL_KEYS, _COUNT_KEYS, _PROBABILITY_KEYS)
_STORED_KEYS = {key: key for group in _KEY_GROUPS for key in group}
"""Attribute to JSON key. A renamed attribute raises `KeyError` until it is mapped here, so the format cannot drift."""

use_stored_keys = with_config(alias_generator=_STORED_KEYS.__getitem__)
"""The decorator of each stored dataclass."""


def read_json[Stored](stored_type: type[Stored], path: Path) -> Stored:
    try:
        return TypeAdapter(stored_type).validate_json(path.read_bytes())
    except OSError, ValueError:
        raise InputError(f"The file {path} is missing or damaged.") from None


def write_json(value: object, path: Path) -> None:
    with create_file_atomically(path) as temporary_path:
        content = TypeAdapter(type(value)).dump_json(value, indent=1, by_alias=True, exclude_none=True)
        temporary_path.write_bytes(content + b"\n")
