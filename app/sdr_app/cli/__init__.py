"""The `sdr` command. Each command imports its heavy libraries when it runs, so that help is instant."""

import os
import sys
from typing import Any

import click

from sdr_app.cli import options
from sdr_app.cli.audit import audit
from sdr_app.cli.corpus import corpus
from sdr_app.cli.dataset import dataset
from sdr_app.cli.draft import draft
from sdr_app.cli.evaluate import evaluate
from sdr_app.cli.experiment import experiment
from sdr_app.cli.export import export
from sdr_app.cli.serve import serve
from sdr_app.cli.train import train
from sdr_app.cli.user import user
from sdr_core.errors import SdrError


class _ErrorReportingGroup(click.Group):
    """Prints an `SdrError` as one line, with exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SdrError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_ErrorReportingGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sdr")
def main() -> None:
    """Draft chest X-ray reports for review. A research tool, not for clinical use."""


def run_program() -> None:
    """The entry point of the `sdr` process."""
    try:
        main(prog_name="sdr")
    except SystemExit as error:
        # Interpreter teardown takes over a second with the models loaded. `draft` has flushed its output and no state.
        if sys.argv[1:2] == ["draft"] and isinstance(error.code, int):
            os._exit(error.code)
        raise


for command in (serve, experiment, export, user, audit, evaluate, corpus, dataset, draft, train):
    main.add_command(command)

for model_command in (serve, draft, evaluate, corpus.commands["build"], *train.commands.values()):
    options.device(model_command)
