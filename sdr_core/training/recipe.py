"""The schema of a recipe: every setting of a training run, read from TOML and stored in `checkpoint.json`.

A field's alias, or else its name, is its key in both files, so to rename a field give it the old key as an alias.
"""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

import sdr_models
from sdr_core.errors import InputError
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.tables import read_text

Share = Annotated[float, Field(ge=0, le=1)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Reward = Literal["format", "exact", "chamfer", "hausdorff", "clinical", "consistency", "completeness"]


class _RecipeTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True)


class ScreenerStage(_RecipeTable):
    learning_rate: PositiveFloat
    epochs: PositiveFloat
    frozen: tuple[str, ...] = ()
    """The backbone's modules that are not trained, such as `layer1`."""
    early_size: PositiveInt | None = None
    """For a convolutional backbone: a smaller side for the first 70% of the steps, which makes them cheaper."""
    validations: PositiveInt = 5
    """How many times during the stage val is measured."""


class Backbone(ScreenerStage):
    name: str
    """A Hugging Face id or directory."""
    input_size: PositiveInt | None = None
    """For a teacher: the side to which films are enlarged."""


class Finetuning(ScreenerStage):
    learning_rate: PositiveFloat = 6e-5
    epochs: PositiveFloat = 12
    """Passes over the first manifest."""


class ScreenerRecipe(_RecipeTable):
    findings: tuple[str, ...] = Field(min_length=1)
    unreported: tuple[str, ...] = ()
    """Those of `findings` that are learned and may be ruled out, but are never reported."""
    student: Backbone
    start: str = ""
    """`served`, or a directory with a screener, whose network the student continues from instead of its backbone."""
    teacher: Backbone | tuple[Backbone, ...] = ()
    """Trained first. The student learns their mean maps, and starts from the one with its own backbone."""
    finetuning: Finetuning = Finetuning()
    """The student's last stage, on the first manifest: once for each fold, then on all of it."""
    folds: int = Field(3, ge=2)
    distillation: Share = 0.65
    """The teachers' share of the student's loss."""
    image_size: PositiveInt = 224
    batch_size: PositiveInt = 64
    specificity: Share = 0.86
    """The minimum on the first manifest's held-out films, over the five findings of finding F1."""
    sensitivity: Share = 0.7
    """The minimum for reporting a major finding that is not critical."""
    false_report_rate: Share = 0.06
    """The maximum false positive rate of a critical finding, in each manifest."""
    core_precision: Probability = 0.3
    other_precision: Probability = 0.5
    """The probability from which a core finding, or another one, is reported."""
    hedge_probability: Probability = Field(0.4, alias="certainty")
    """The probability below which a reported finding is hedged."""
    miss_rate: Share = 0.055
    """The share of a finding's positives that may fall below its threshold for ruling out."""
    claim_miss_rate: Share = 0.07
    """The same once general denials, such as an all-clear, are counted too."""
    first_miss_scale: Annotated[float, Field(gt=0, le=1)] = 1
    """Scales both miss rates on the first manifest. Lower it if `start` has trained on those films."""
    side_precision: Share = 0.92
    """At most one minus this of the stated sides are the opposite one, and half as many for a pneumothorax."""
    logit_scale: PositiveFloat = Field(0.15, alias="doubt")
    """A cue includes a finding with probability `sigmoid((logit - threshold) / logit_scale)`."""
    population: str = "validation films"
    """How the page names the val films, beside the frequencies that were observed on them."""

    @property
    def teachers(self) -> tuple[Backbone, ...]:
        return self.teacher if isinstance(self.teacher, tuple) else (self.teacher,)

    @field_validator("findings", "unreported")
    @classmethod
    def _check_findings(cls, findings: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := set(findings) - FINDINGS.keys():
            raise ValueError(f"{min(unknown)!r} is not a known finding")
        return findings


class StageRecipe(_RecipeTable):
    learning_rate: PositiveFloat
    batch_size: PositiveInt = 8
    """Drafts in one forward pass on one device."""
    accumulation: PositiveInt = 1
    save_every: PositiveInt = 50
    activation_checkpointing: bool = False


class SftRecipe(StageRecipe):
    epochs: PositiveFloat = 1
    rank: PositiveInt = 16
    recombined: NonNegativeInt = 0
    """With a screener: how many examples to add whose cue comes from a film's labels."""
    endpoint_image_size: PositiveInt | None = None
    """A second size for some batches, so that the adapter also works on a server that accepts only that one."""
    val_studies: NonNegativeInt = 0
    """If positive, the saved step that scores best on this many val studies is kept, and otherwise the last."""


class GrpoRecipe(StageRecipe):
    rewards: dict[Reward, Annotated[float, Field(ge=0)]] = Field(min_length=1)
    steps: PositiveInt
    group_size: int = Field(8, ge=2, alias="group")
    temperature: PositiveFloat = 1.0
    references: PositiveInt = 1
    """How many reports a draft's reward is averaged over: its study's, and others with the same findings and sides."""
    val_studies: PositiveInt = 300


class DpoRecipe(StageRecipe):
    epochs: PositiveFloat = 1
    beta: PositiveFloat = 0.1


class Recipe(_RecipeTable):
    name: str
    base: str
    seed: NonNegativeInt = 0
    image_size: PositiveInt | None = None
    max_tokens: PositiveInt = 256
    prompt: str
    screener: ScreenerRecipe | None = None
    sft: SftRecipe
    grpo: GrpoRecipe
    dpo: DpoRecipe

    @property
    def reportable(self) -> frozenset[str]:
        """The findings that a cue may hold."""
        return frozenset(self.screener.findings).difference(self.screener.unreported) if self.screener else frozenset()


def read_recipe(name: str | Path = "served", overrides: Sequence[str] = ()) -> Recipe:
    """A shipped recipe or a file, with `overrides` such as `sft.epochs=2` applied."""
    shipped = {path.stem: path for path in sdr_models.RECIPES.glob("*.toml")}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise InputError(f"--recipe must be a file or one of {', '.join(sorted(shipped))}, got {name}.")
    fields = _parse_toml(read_text(path), f"The recipe {path.name}")
    for override in overrides:
        _merge_overrides(fields, _parse_toml(override, f"The setting {override}"))
    try:
        recipe = Recipe.model_validate(fields)
    except ValidationError as error:
        detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        key, message = ".".join(map(str, detail["loc"])), detail["msg"].removeprefix("Value error, ")
        cause = "no such setting" if detail["type"] == "extra_forbidden" else message
        raise InputError(f"The recipe {path.name} is invalid at {key}: {cause}.") from None
    if ("$cue" in recipe.prompt) != (recipe.screener is not None):
        raise InputError(f"The recipe {path.name} needs both a [screener] and a $cue in its prompt, or neither.")
    if recipe.screener and "$denials" not in recipe.prompt and "$ruled_out" not in recipe.prompt:
        # The writer's targets deny what is ruled out, so the prompt must list that.
        return recipe.model_copy(update={"prompt": f"Ruled out: $denials. {recipe.prompt}"})
    return recipe


def serialize_recipe(recipe: Recipe, stage: str) -> dict[str, Any]:
    """The keys that `stage` reads."""
    writer_keys = () if stage == "screener" else ("name", "base", "image_size", "max_tokens", "prompt")
    return recipe.model_dump(mode="json", include={*writer_keys, "seed", stage})


def _parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not TOML: {error}.") from None


def _merge_overrides(fields: dict[str, Any], overrides: dict[str, Any]) -> None:
    for key, value in overrides.items():
        # The rewards are one setting: an override replaces the whole table.
        if key != "rewards" and isinstance(value, dict) and isinstance(fields.get(key), dict):
            _merge_overrides(fields[key], value)
        else:
            fields[key] = value
