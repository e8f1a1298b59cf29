"""`sdr export`"""

import errno
import sys
from pathlib import Path
from typing import Any

import click
lazy from tqdm import tqdm

from sdr_app.cli.store_options import get_operator_name, with_existing_store
from sdr_app.exports.formats import ExportFormat
from sdr_app.exports.overwriting import check_replaceable
from sdr_core.errors import InputError, ResourceError
from sdr_core.files import create_file_atomically
lazy from sdr_app.exports.files import ExportOptions, generate_export_files
lazy from sdr_app.exports.pairs import PAIRS_FILE
lazy from sdr_app.store.store import Store


@click.command()
@click.option("--format", "format_name", type=click.Choice([kind.value for kind in ExportFormat]), default="csv")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="The file to write, instead of standard output. pairs writes its images beside it. For sr, a directory.",
)
@click.option("--earlier-revisions", is_flag=True, help="Add the revisions that readers replaced (csv and jsonl).")
@click.option("--experiment", metavar="NAME", help="Export only the answers of this experiment.")
@click.option("--include-paraphrases", is_flag=True, help="Keep an experiment's pairs that differ only in wording.")
@with_existing_store
def export(store: Store, format_name: str, output: Path | None, **options: Any) -> None:
    """Export reviews and blinded answers.

    csv and jsonl are research records without patient identifiers. pairs is for `sdr train dpo`. sr (DICOM) and fhir
    are preliminary reports that carry the patient's identifiers.
    """
    kind = ExportFormat(format_name)
    if output is None and kind.several_files:
        raise InputError(f"The format {kind} has several files; pass an output path with -o.")
    if output and output.exists() and not (output.is_dir() if kind is ExportFormat.SR else output.is_file()):
        raise InputError(f"{output} is not a {'directory' if kind is ExportFormat.SR else 'file'}.")
    replaces_records = output is not None and output.is_file() and check_replaceable(output, kind)
    files = generate_export_files(
        store, kind, get_operator_name(), ExportOptions(**options), allow_empty=not replaces_records
    )
    for path, data in tqdm(files, unit=" files", disable=None if kind.several_files else True, leave=False):
        if output is None:
            sys.stdout.buffer.write(data)
        elif path in (kind.file_name, PAIRS_FILE):
            write_private_file(output, data)
        else:
            write_private_file((output if kind is ExportFormat.SR else output.parent) / path, data)
    if output:
        click.echo(f"Wrote {output}.", err=True)
    if kind.caution:
        click.echo(kind.caution, err=True)


def write_private_file(path: Path, data: bytes) -> None:
    """Atomically write a file of mode 0600."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with create_file_atomically(path) as temporary_path:
            temporary_path.touch(mode=0o600)
            temporary_path.write_bytes(data)
    except OSError as error:
        error_type = ResourceError if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
        raise error_type(f"{path} cannot be written: {error.strerror}.") from None
