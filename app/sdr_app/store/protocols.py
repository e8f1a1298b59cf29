"""An experiment's protocol: what is compared, who reads it, and what readers are shown."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.settings import Rule

DEFAULT_EXPERIMENT = "default"
"""The id and name of the experiment that holds the worklist's studies, with drafts generated on demand."""


class ArmKind(StrEnum):
    MODEL = "model"
    IMPORTED = "imported"
    REFERENCE = "reference"


@dataclass(frozen=True)
class ModelSource:
    """The arguments of `Drafter.load`. A `model` of `None` is the served checkpoint."""

    model: str | None = None
    endpoint: str | None = None
    prompt: str | None = None
    fingerprint: str = ""
    """A digest of the weights and the prompt when the experiment was created."""
    served_name: str | None = None
    """Set instead of the other fields if the experiment was created on the page, from a model of that server."""


@dataclass(frozen=True)
class Arm:
    name: str
    kind: ArmKind
    source: ModelSource | None = None
    rule: Rule | None = None
    """`None` drafts as serving does: with the default rule and pruning."""


@dataclass(frozen=True)
class Protocol:
    arms: tuple[Arm, ...] = ()
    readers: tuple[str, ...] = ()
    """Empty means that any reader may answer every study."""
    readers_per_study: int | None = None
    """`None` means all of `readers`."""
    drafts_per_arm: int = 1
    k: int = 8
    """The number of drafts that a model arm samples for each study, and selects from."""
    seed: int = 0
    corpus: str | None = None
    merge_paraphrases: bool = True
    show_reference: bool = False
    reveal_selection: bool = False
    """After a reader has answered, show which drafts the model arms selected."""

    def validate(self) -> None:
        for noun, names in (("arm", [arm.name for arm in self.arms]), ("reader", self.readers)):
            counts = Counter(name.casefold() for name in names)
            if repeated := [name for name in names if counts[name.casefold()] > 1]:
                raise InputError(f"The {noun} {repeated[0]} is named twice.")
        if self.readers_per_study is not None and not self.readers:
            raise InputError("readers_per_study needs named readers, among whom the studies are divided.")
        has_model = any(arm.kind is ArmKind.MODEL for arm in self.arms)
        ranges = {
            "readers_per_study": (self.readers_per_study, 1, len(self.readers)),
            "k": (self.k, 1, limits.DRAFTS),
            "drafts_per_arm": (self.drafts_per_arm, 1, self.k if has_model else limits.DRAFTS),
            "seed": (self.seed, 0, 2**31 - 1),
        }
        for name, (value, low, high) in ranges.items():
            if value is not None and not low <= value <= high:
                raise InputError(f"{name} must be in {low}..{high}, got {value}.")
        draft_count = sum(1 if arm.kind is ArmKind.REFERENCE else self.drafts_per_arm for arm in self.arms)
        if not 1 <= draft_count <= limits.DRAFTS:
            raise InputError(
                f"The arms must give 1 to {limits.DRAFTS} drafts for each study, got {draft_count}. "
                "An arm is a model, a model of a drafts file, or the reference."
            )
        if self.show_reference and any(arm.kind is ArmKind.REFERENCE for arm in self.arms):
            raise InputError("show_reference would identify the reference arm to readers; choose one of the two.")
