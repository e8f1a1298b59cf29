"""`sdr train`: each stage writes a checkpoint directory, and resumes when it is run again."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from sdr_app.cli import options
from sdr_core.errors import InputError
from sdr_core.extras import require_extra
lazy from sdr_core.modeling.checkpoint import Checkpoint
lazy from sdr_core.training.measurement import measure_detection
lazy from sdr_core.training.recipe import Recipe, read_recipe
lazy from sdr_core.training.screener.pipeline import train_screener
lazy from sdr_core.training.writer.distillation import distill_proposer
lazy from sdr_core.training.writer.dpo import train_dpo
lazy from sdr_core.training.writer.grpo import train_grpo
lazy from sdr_core.training.writer.sft import train_sft

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_manifests_argument = click.argument("manifests", nargs=-1, required=True, type=_FILE)
_output_option = click.option("--out", "output_directory", required=True, type=Path, metavar="DIR", help="The output.")


def _add_recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes the parsed `recipe`, which is validated before torch is imported."""

    @click.option("--recipe", default="served", metavar="NAME|FILE", help="A shipped recipe, or a TOML file.")
    @click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override one setting, as TOML.")
    @wraps(command)
    def run_stage(recipe: str, overrides: tuple[str, ...], **arguments: Any) -> None:
        require_extra("training")
        command(recipe=read_recipe(recipe, overrides), **arguments)

    return run_stage


def _open_checkpoint(name: str) -> Checkpoint:
    checkpoint = Checkpoint.open(name)
    if checkpoint.directory is None:
        raise InputError(f"{name} is not a checkpoint directory: make one with `sdr train sft`.")
    return checkpoint


@click.group()
def train() -> None:
    """Train a checkpoint for `--model`. Run a command again to resume it."""


@train.command("screener")
@_manifests_argument
@_add_recipe_options
@_output_option
def run_screener(manifests: tuple[Path, ...], recipe: Recipe, output_directory: Path) -> None:
    """Train and calibrate the screener. The first manifest is the hospital that it is fine-tuned for."""
    train_screener(recipe, manifests, output_directory)


@train.command("sft")
@_manifests_argument
@click.option(
    "--screener",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The output of `sdr train screener`. Without it, the recipe's screener is trained first.",
)
@_add_recipe_options
@_output_option
def run_sft(manifests: tuple[Path, ...], screener: Path | None, recipe: Recipe, output_directory: Path) -> None:
    """Train the writer on reports. Manifests after the first may hold labels only."""
    train_sft(recipe, manifests, output_directory, screener)


@train.command("grpo")
@_manifests_argument
@click.option("--start", required=True, metavar="DIR", help="The output of `sdr train sft`.")
@_add_recipe_options
@_output_option
def run_grpo(manifests: tuple[Path, ...], start: str, recipe: Recipe, output_directory: Path) -> None:
    """Train the writer on set-distance rewards, and keep the step that is best on val."""
    train_grpo(recipe, _open_checkpoint(start), manifests, output_directory)


@train.command("dpo")
@click.argument("pairs", type=_FILE)
@click.option("--start", default="served", metavar="DIR", help="The checkpoint to start from.")
@_add_recipe_options
@_output_option
def run_dpo(pairs: Path, start: str, recipe: Recipe, output_directory: Path) -> None:
    """Train the writer on the preference pairs from `sdr export --format pairs`."""
    train_dpo(recipe, _open_checkpoint(start), pairs, output_directory)


@train.command("proposer")
@click.argument("checkpoint")
@_manifests_argument
@_add_recipe_options
def run_proposer(checkpoint: str, manifests: tuple[Path, ...], recipe: Recipe) -> None:
    """Add a proposer to CHECKPOINT, for faster drafting. Give the manifests and the recipe of its SFT stage."""
    distill_proposer(_open_checkpoint(checkpoint), recipe, manifests)


@train.command("measure")
@_manifests_argument
@click.option("--model", required=True, metavar="DIR", help="The checkpoint directory to measure.")
@options.corpus
def run_measure(manifests: tuple[Path, ...], model: str, corpus: Path | None) -> None:
    """Record a checkpoint's sensitivity and precision on val, from its selected drafts."""
    for finding, counts in measure_detection(_open_checkpoint(model), manifests, corpus).items():
        click.echo(f"{finding}: found {counts.hits} of {counts.positives}, in {counts.named} mentions")
