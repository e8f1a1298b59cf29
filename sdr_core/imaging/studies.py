"""Grouping of files into studies, and selection of the film to draft from."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sdr_core.errors import InputError, SdrError
from sdr_core.imaging.gate import is_frontal_chest, objection
from sdr_core.imaging.loading import read_header, read_radiograph
from sdr_core.imaging.radiograph import Header, Radiograph
from sdr_core.imaging.sources import RejectedFile, list_source_files
from sdr_core.imaging.views import Projection


@dataclass(frozen=True)
class SourceFilm:
    source: str
    """Its path as given, and for a zip's entry `archive.zip/entry`. It may name the patient."""
    header: Header
    read: Callable[[], bytes]
    """Returns the file's bytes, while the file or its zip exists."""

    def open(self) -> Radiograph:
        return read_radiograph(self.read())


@dataclass(frozen=True)
class SourceStudy:
    films: tuple[SourceFilm, ...]

    @property
    def source(self) -> str:
        return self.films[0].source

    def open_frontal(self) -> tuple[SourceFilm, Radiograph]:
        """The film with the lowest `get_selection_rank`, decoded. Raises `InputError` if it cannot be decoded."""
        films = sorted(self.films, key=lambda film: get_selection_rank(film.header))
        for film in films if len(films) > 1 else ():
            with suppress(InputError):
                if objection(radiograph := film.open()) is None:
                    return film, radiograph
        return films[0], films[0].open()

    def find_other_frontals(self, selected: SourceFilm) -> list[SourceFilm]:
        """The frontal films besides `selected`. FOR PROCESSING images duplicate presentation ones, and are omitted."""
        others = [film for film in self.films if selected.header.is_for_processing or not film.header.is_for_processing]
        return [film for film in others if film is not selected and _is_frontal(film)]


def get_selection_rank(header: Header, is_refused: bool = False) -> tuple[bool, ...]:
    """The sort key among a study's films. The film with the lowest is the one to draft from."""
    return (
        is_refused,
        header.projection not in (Projection.FRONTAL, None),
        header.is_for_processing,
        not header.is_frontal,
    )


def group_studies(paths: Iterable[str | Path]) -> list[SourceStudy | RejectedFile]:
    """The studies and the refused files, in the order given. One file at a time is in memory."""
    results: list[list[SourceFilm] | RejectedFile] = []
    studies: dict[Hashable, list[SourceFilm]] = {}
    instances: dict[Header, SourceFilm] = {}
    for file in (file for path in paths for file in list_source_files(path)):
        if isinstance(file, RejectedFile):
            results.append(file)
            continue
        try:
            header = read_header(file.read())
        except SdrError as error:
            results.append(RejectedFile(file.source, str(error)))
            continue
        film = SourceFilm(file.source, header, file.read)
        if header.sop_uid and _is_copy(film, instances.setdefault(header, film)):
            continue
        films = studies.setdefault(header.study_key, []) if header.study_key else []
        if not films:
            results.append(films)
        films.append(film)
    return [films if isinstance(films, RejectedFile) else SourceStudy(tuple(films)) for films in results]


def _is_frontal(film: SourceFilm) -> bool:
    """Headers call some laterals PA, so the pixels decide unless they cannot be decoded."""
    if film.header.projection not in (Projection.FRONTAL, None):
        return False
    try:
        return is_frontal_chest(film.open())
    except InputError:
        return True


def _is_copy(film: SourceFilm, first: SourceFilm) -> bool:
    """Whether two files with one header hold one image. Anonymizers give different films the same UID."""
    try:
        return film is not first and np.array_equal(film.open().values, first.open().values)
    except InputError:
        return False
