"""The quality of selected drafts with int8, the restricted vocabulary and min-p, minus that with `SDR_EXACT=1`.

Both sides draft a random sample of val with the same three seeds per study and the default settings. The intervals are
from a paired bootstrap over studies. `ratio` is the CPU time of the exact side over that of the approximate side.
"""

import os
import random
import time
from dataclasses import asdict
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
from tqdm import tqdm

from benchmarks import films
from sdr_core.datasets.manifest import read_manifest
from sdr_core.drafting.drafter import Drafter
from sdr_core.evaluation.metrics.bootstrap import Bootstrap
from sdr_core.evaluation.metrics.scorer import OutcomeScorer
from sdr_core.evaluation.outcomes import Outcome, summarize_run
from sdr_core.imaging.loading import load_radiograph
from sdr_core.settings import Settings

SEED_COUNT = 3
METRICS = ("f1", "bertscore", "false_denial", "rejected")


def main(argv: list[str]) -> dict[str, Any]:
    options = films.create_parser("approximation", __doc__, film_count=41).parse_args(argv)
    val_studies = read_manifest(options.films or films.OPEN_I, "val")
    studies = random.Random(0).sample(val_studies, len(val_studies))[: options.count]
    drafters = {}
    for name, value in (("exact", "1"), ("approximate", "0")):
        with patch.dict(os.environ, SDR_EXACT=value):
            drafters[name] = Drafter.load(options.model)
    # The screener is the same on both sides, so it runs once per film.
    screener: Any = drafters["exact"].prompt_builder.screener
    screener.screen = cache(screener.screen)
    drafters["approximate"].prompt_builder.screener = screener

    grids: dict[str, list[list[Outcome]]] = {name: [] for name in drafters}
    seconds = dict.fromkeys(drafters, 0.0)
    for index, study in enumerate(tqdm(studies)):
        radiograph = load_radiograph(study.frontal)
        for grid in grids.values():
            grid.append([])
        for seed in range(SEED_COUNT * index, SEED_COUNT * (index + 1)):
            # The second side finds the sentences cached, so the order alternates.
            for name in sorted(drafters, reverse=seed % 2 == 1):
                start = time.process_time()
                events = list(drafters[name].draft(radiograph, Settings(seed=seed), override=True))
                seconds[name] += time.process_time() - start
                grids[name][index].append(summarize_run(events))

    # The image-blind control gives each study the drafts of the next one, in the sample's random order.
    shuffled = grids["approximate"][1:] + grids["approximate"][:1]
    scorer = OutcomeScorer(studies, [*grids.values(), shuffled], (), drafters["exact"].corpus, radeval=False)
    exact, approximate = (scorer.score_outcomes(grid) for grid in grids.values())
    bootstrap = Bootstrap(np.ones(len(studies), bool))
    values, changes = bootstrap.estimate_metrics(exact), bootstrap.estimate_metrics(approximate, exact)
    controls = bootstrap.estimate_metrics(scorer.score_outcomes(shuffled))
    reports = [[outcome.report for seeds in grid for outcome in seeds] for grid in grids.values()]
    return {
        "studies": len(studies),
        "runs_per_side": len(reports[0]),
        "same_selected_draft": sum(a == b for a, b in zip(*reports, strict=True)),
        **{name: {"exact": values[name].value, "change": asdict(changes[name])} for name in METRICS if name in changes},
        "shuffled_films": {name: controls[name].value for name in METRICS if name in controls},
        "ratio": round(seconds["exact"] / seconds["approximate"], 2),
    }
