"""Input films for the drafting benchmarks."""

from argparse import ArgumentParser
from itertools import cycle, islice
from pathlib import Path

from sdr_core.datasets.manifest import read_manifest
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.imaging.radiograph import Radiograph

OPEN_I = Path(__file__).parents[2] / "shared/data/openi/studies.csv"
HELP = "a manifest, whose last val films are used (default: Open-i in ../shared, or else the sample film)"


def create_parser(name: str, description: str | None, film_count: int) -> ArgumentParser:
    parser = ArgumentParser(prog=f"python -m benchmarks {name}", description=description)
    parser.add_argument("--films", type=Path, help=HELP)
    parser.add_argument("--count", type=int, default=film_count, help="films to time (default: %(default)s)")
    parser.add_argument("--model", help="a checkpoint or a base model (default: the served checkpoint)")
    return parser


def load_films(manifest: Path | None, count: int) -> list[Radiograph]:
    return [load_radiograph(path) for path in list_film_paths(manifest, count)]


def list_film_paths(manifest: Path | None, count: int) -> list[Path]:
    """Take them from the end of the val split, because the engine's constants were tuned on its beginning."""
    if manifest or OPEN_I.exists():
        paths = [study.frontal for study in reversed(read_manifest(manifest or OPEN_I, "val"))]
    else:
        paths = [sample_film()]
    return list(islice(cycle(paths), count))
