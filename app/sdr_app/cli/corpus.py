"""`sdr corpus`: the reports that drafts are compared with."""

from pathlib import Path

import click


@click.group()
def corpus() -> None:
    """Build a corpus from your own reports."""


@corpus.command("build")
@click.argument("sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", "output_directory", type=click.Path(file_okay=False, path_type=Path), default="corpus")
@click.option("--split", type=click.Choice(["train", "val", "test"]), help="Keep only this split of a manifest.")
@click.option("--file-names", is_flag=True, help="Use the names of text files as report ids, which readers see.")
def build_corpus(sources: tuple[Path, ...], output_directory: Path, split: str | None, file_names: bool) -> None:
    """Index the reports in SOURCES: CSV, TSV or JSONL tables, text files, or directories of text files.

    A table has findings and impression columns, or one named report or text.
    """
    from sdr_core.corpus.corpus import Corpus
    from sdr_core.corpus.precomputed import PrecomputedEncoder
    from sdr_core.corpus.storage import check_replaceable
    from sdr_core.datasets.reports import read_reports

    check_replaceable(output_directory)
    reports = read_reports(sources, split, file_names)
    built_corpus = Corpus.build(reports, output_directory.resolve().name, PrecomputedEncoder())
    built_corpus.save(output_directory)
    click.echo(f"Indexed {len(built_corpus.report_ids):,} reports. Use them with --corpus {output_directory}")
    if empty_count := len(reports) - len(built_corpus.report_ids):
        click.echo(f"Left out {empty_count:,} with no Findings or Impression text.")
