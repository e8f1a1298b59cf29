"""One model's recorded runs on disk: one JSON line a run, in one append-only file for each shard."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sdr_core.drafting.events import Event, Matched, Text
from sdr_core.drafting.serialization import deserialize_event, serialize_event
from sdr_core.errors import InputError, ResourceError

FORMAT = 1


@dataclass(frozen=True)
class RunRecord:
    events: Sequence[Event]
    seconds: float
    screened: frozenset[str] | None = None
    """The findings that the model's screener reported, if it has one."""


class Journal:
    """`parameters` holds all that determines a run besides its film and seed. Runs with other values are refused."""

    def __init__(self, directory: Path, parameters: Mapping[str, object], shard_name: str = "runs") -> None:
        self._parameters = {"format": FORMAT, **parameters}
        self._path = directory / f"{shard_name}.jsonl"
        self._lines: dict[str, bytes] = {}
        for path in sorted(directory.glob("*.jsonl")):
            for line in path.read_bytes().splitlines():
                try:
                    fields = json.loads(line)
                    key, recorded = fields["key"], fields["recipe"]
                except ValueError, KeyError, TypeError:
                    continue  # A killed process truncated the line, so its run is generated again.
                if recorded.get("format") != FORMAT:
                    raise InputError(f"The runs in {directory} were made by a newer release of SDR: upgrade it.")
                if changed := " and ".join(n for n, value in parameters.items() if recorded.get(n) != value):
                    raise InputError(f"The runs in {directory} were made with another {changed}: use another --out.")
                self._lines.setdefault(key, line)

    def __contains__(self, key: str) -> bool:
        return key in self._lines

    def __getitem__(self, key: str) -> RunRecord:
        fields = json.loads(self._lines[key])
        screened = None if fields["screened"] is None else frozenset(fields["screened"])
        return RunRecord([_decode_event(event) for event in fields["events"]], fields["seconds"], screened)

    def append(self, key: str, record: RunRecord) -> None:
        """Omits `Matched` events, which quote the corpus and which replay recomputes."""
        fields = {
            "key": key,
            "recipe": self._parameters,
            "seconds": record.seconds,
            "screened": None if record.screened is None else sorted(record.screened),
            "events": [_encode_event(event) for event in record.events if not isinstance(event, Matched)],
        }
        line = json.dumps(fields, separators=(",", ":")).encode()
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                file.seek(max(0, file.tell() - 1))
                is_truncated = file.read(1) not in (b"", b"\n")
                file.write(b"\n" * is_truncated + line + b"\n")
        except OSError as error:
            raise ResourceError(f"Cannot write {self._path}: {error.strerror}.") from None
        self._lines[key] = line


def _encode_event(event: Event) -> Any:
    """Most events are `Text` with default values in every other field, and are stored as a short array."""
    if isinstance(event, Text) and event == _decode_event(array := [event.draft, event.text, event.tokens, event.step]):
        return array
    return serialize_event(event)


def _decode_event(stored: Any) -> Event:
    if isinstance(stored, list):
        return Text(draft=stored[0], text=stored[1], tokens=stored[2], step=stored[3])
    return deserialize_event(stored)
