"""Balanced assignment of studies to readers."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import permutations


def assign_readers(study_count: int, readers: Sequence[str], readers_per_study: int, seed: int) -> list[list[str]]:
    """The readers of each study. Loads differ by at most 1, and ties go to the readers who share the fewest studies.

    >>> sorted(map(sorted, assign_readers(3, "abc", 2, seed=0)))
    [['a', 'b'], ['a', 'c'], ['b', 'c']]
    """
    rng = random.Random(seed)
    loads: Counter[str] = Counter()
    overlaps: Counter[tuple[str, str]] = Counter()
    panels = []
    for _ in range(study_count):
        panel: list[str] = []
        candidates = rng.sample(readers, len(readers))
        for _ in range(readers_per_study):
            costs = {name: (loads[name], sum(overlaps[name, other] for other in panel)) for name in candidates}
            panel.append(min(candidates, key=costs.__getitem__))
            candidates.remove(panel[-1])
        loads.update(panel)
        overlaps.update(permutations(panel, 2))
        panels.append(panel)
    # The greedy order is periodic, which could coincide with a period in the manifest.
    rng.shuffle(panels)
    return panels
