"""The runs of an evaluation: one for each study and seed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.errors import InputError
from sdr_core.evaluation.model_spec import compute_file_digest


@dataclass(frozen=True)
class Trial:
    study: ManifestStudy
    seed: int
    """The run's own seed, which does not depend on the order, the shard or the other studies."""
    key: str
    """The run's key in a journal: a digest of the seed, the study id and the film."""


def plan_trials(studies: Sequence[ManifestStudy], seeds: Sequence[int], limit: int | None = None) -> list[list[Trial]]:
    """Indexed by [study][seed]. `limit` keeps a fixed random sample, which a higher limit extends."""
    sample = sorted(studies, key=lambda study: _hash_values(study.study_id))[:limit]
    if len(sample) < 2:
        raise InputError(f"Evaluation needs at least 2 studies for the shuffled-film control, got {len(sample)}.")
    return [_build_trials(study, sorted(set(seeds))) for study in sample]


def _build_trials(study: ManifestStudy, seeds: Sequence[int]) -> list[Trial]:
    study_id, digest = study.study_id, compute_file_digest(study.frontal)
    return [Trial(study, int(_hash_values(s, study_id)[:8], 16), _hash_values(s, study_id, digest)) for s in seeds]


def _hash_values(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
