"""The inputs of the Method tab: reports to compare, and one GRPO group."""

import random

from sdr_app.services.context import AppContext
from sdr_core.drafting.run import Run
from sdr_core.errors import InputError
from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Report
from sdr_core.settings import Policy, Settings
lazy from sdr_core.imaging.loading import load_radiograph, sample_film
lazy from sdr_core.training.recipe import read_recipe

# Model-written. The reference describes the sample film, which has no report of its own.
EXAMPLE_DRAFT = (
    "Findings: A pulmonary mass is present. The heart is not enlarged. There is a small pleural effusion.\n"
    "Impression: Lung mass, for which chest CT is recommended."
)
EXAMPLE_REFERENCE = (
    "Findings: There are masses and opacities in both lungs. There is no pleural effusion. Heart size is normal. "
    "No pneumothorax.\nImpression: Bilateral lung masses. Chest CT is recommended."
)


def shuffle_sentences(text: str) -> str:
    """The same sentences, in a different order in each section that has two or more distinct ones."""
    report = parse_report(text)
    return str(Report(_shuffle(report.findings), _shuffle(report.impression)))


def _shuffle(sentences: tuple[str, ...]) -> tuple[str, ...]:
    shuffled = sentences
    while shuffled == sentences and len(set(sentences)) > 1:
        shuffled = tuple(random.sample(sentences, len(sentences)))
    return shuffled


def sample_group(context: AppContext, seed: int) -> list[str]:
    """Unpruned drafts of the sample film from the first served model, at the served recipe's GRPO temperature."""
    drafter = context.models.get()
    if destination := drafter.generator.info.destination:
        raise InputError(f"A group is sampled only from a local model, and the served model runs at {destination}.")
    settings = Settings(seed=seed, temperature=read_recipe().grpo.temperature, policy=Policy.OFF)
    with context.models.acquire_slot(drafter):
        run = Run.of(drafter.draft(load_radiograph(sample_film()), settings))
    return [str(draft.report) for draft in run.drafts]
