"""`sdr dataset`: public datasets as manifests."""

from importlib import import_module
from pathlib import Path

import click


@click.group()
def dataset() -> None:
    """Prepare studies for training and evaluation."""


@dataset.command("import")
@click.argument("name", type=click.Choice(["mimic", "rexgradient", "openi"], case_sensitive=False))
@click.argument(
    "directories",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="studies.csv", help="A new CSV file.")
def import_dataset(name: str, directories: tuple[Path, ...], out: Path) -> None:
    """Write the manifest of a dataset that was downloaded and unpacked into DIRECTORIES. No film is copied."""
    from sdr_core.datasets.importing import DatasetDirectory, write_manifest

    counts = write_manifest(import_module(f"sdr_core.datasets.{name}").read_records(DatasetDirectory(directories)), out)
    click.echo(f"Wrote {out}. Studies:")
    for outcome, count in sorted(counts.items()):
        click.echo(f"{count:9,} {outcome}")
