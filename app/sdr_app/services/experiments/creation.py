"""Validates an experiment's inputs, and stores it whole or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from sdr_app.services.experiments.assignment import assign_readers
from sdr_app.services.experiments.sources import ManifestEntry, StudyEntry, StudySelection, read_drafts
from sdr_app.store.experiments import NewItem
from sdr_app.store.items import Experiment
from sdr_app.store.protocols import Arm, ArmKind, ModelSource, Protocol
from sdr_app.store.store import Store
from sdr_core.errors import InputError
from sdr_core.reports.report import Report
from sdr_core.settings import Rule

REFERENCE_ARM = Arm("reference", ArmKind.REFERENCE)


def build_model_arms(sources: Mapping[str, ModelSource], rules: Sequence[Rule]) -> list[Arm]:
    """One arm for each model or, with `rules`, for each model and rule. `sources` is keyed by arm name."""
    if rules and not sources:
        raise InputError("A selection rule needs a model whose drafts it selects from.")
    if not rules:
        return [Arm(name, ArmKind.MODEL, source) for name, source in sources.items()]
    return [Arm(f"{name}/{rule}", ArmKind.MODEL, source, rule) for name, source in sources.items() for rule in rules]


def create_experiment(
    store: Store, name: str, protocol: Protocol, selection: StudySelection, drafts_paths: Sequence[Path], actor: str
) -> Experiment:
    """Each model in the drafts files becomes an arm, after those of `protocol`. Model arms are left to generate."""
    store.experiments.validate_name(name)
    imported = read_drafts(drafts_paths, selection, protocol.drafts_per_arm)
    arms = (*protocol.arms, *(Arm(model, ArmKind.IMPORTED) for model in imported))
    protocol = replace(protocol, arms=arms, readers=_resolve_readers(store, protocol.readers))
    protocol.validate()
    reports = [_collect_reports(entry, protocol, imported) for entry in selection.entries]
    panel_size = protocol.readers_per_study or len(protocol.readers)
    panels = assign_readers(len(selection.entries), protocol.readers, panel_size, protocol.seed)
    entries = tqdm(selection.entries, "Reading films", unit=" studies", leave=False, disable=None)
    new_items = list(map(_build_item, entries, reports, panels, strict=True))
    return store.experiments.create(name, protocol, new_items, actor)


def _resolve_readers(store: Store, names: Sequence[str]) -> tuple[str, ...]:
    """Each name as its account spells it. On a server without accounts, readers type their own names."""
    accounts = {user.name.casefold(): user.name for user in store.users.list_all()}
    for name in names:
        if not name.strip() or (accounts and name.casefold() not in accounts):
            raise InputError(f"The reader {name!r} has no account; add one with `sdr user add`.")
    return tuple(accounts.get(name.casefold(), name.strip()) for name in names)


def _collect_reports(
    entry: StudyEntry, protocol: Protocol, imported: Mapping[str, Mapping[str, list[Report]]]
) -> dict[int, list[Report]]:
    reference = entry.reference if isinstance(entry, ManifestEntry) else None
    if reference is None and (protocol.show_reference or REFERENCE_ARM in protocol.arms):
        raise InputError(f"{entry.location}: the protocol needs a reference report, and the study has none.")
    reports = {}
    for index, arm in enumerate(protocol.arms):
        if arm.kind is ArmKind.IMPORTED:
            reports[index] = imported[arm.name][entry.key]
        elif arm.kind is ArmKind.REFERENCE and reference:
            reports[index] = [reference]
    return reports


def _build_item(entry: StudyEntry, reports: Mapping[int, Sequence[Report]], readers: Sequence[str]) -> NewItem:
    if not isinstance(entry, ManifestEntry):
        return NewItem(entry.film_id, reports=reports, readers=readers)
    lateral = entry.load_film("lateral") if "lateral" in entry.paths else None
    return NewItem(entry.load_film("frontal"), lateral, entry.key, entry.reference, reports, readers)
