"""A synthetic archive of MIMIC-CXR's size: Open-i sentences, reworded and recombined."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from sdr_core.reports.report import Report, Section
from sdr_core.scoring.encoder import DIMENSIONS, Encoder

PREFIXES = ("Again", "Overall", "Otherwise", "In addition", "On the frontal view", "On the lateral view", "Of note")
SUFFIXES = (
    *("on this examination", "on the current study", "as described above", "as before"),
    "within the limits of technique",
    *("allowing for rotation", "given the low lung volumes", "on this portable film", "in the upright position"),
    *("as far as can be seen", "on both views", "at this time", "despite overlying leads", "by radiograph"),
)
ADVERBS = ("also", "again", "still", "now", "overall", "apparently", "grossly", "essentially", "currently", "likewise")
SUBSTITUTIONS = (
    ("left", "right", "bilateral"),
    ("mild", "moderate", "severe", "minimal", "marked", "slight"),
    ("small", "large", "tiny", "trace"),
    ("upper", "lower", "middle"),
    ("seen", "noted", "identified", "present", "demonstrated", "evident", "visualized"),
    ("normal", "unremarkable", "preserved"),
    ("stable", "unchanged", "persistent", "new", "increased"),
    ("opacity", "density", "opacification", "haziness"),
    ("abnormality", "process", "disease", "finding"),
    ("focal", "definite", "significant", "obvious", "discrete"),
    ("is", "appears", "remains"),
    ("are", "appear", "remain"),
)
ALTERNATIVES = {word: group for group in SUBSTITUTIONS for word in group}
VARIANT_FACTOR = 32
"""A sentence that Open-i holds n times gets `VARIANT_FACTOR * sqrt(n)` variants."""
SHUFFLED_FRACTION = 0.35
"""The fraction of sentences that are swapped with a sentence of another report."""
NOISE_NORM = 0.5
"""It gives a variant a cosine similarity of 0.89 to its original."""


class PerturbingEncoder:
    """A variant's vector is its original's plus Gaussian noise, since embedding the archive takes hours on a CPU."""

    def __init__(self, encoder: Encoder, originals: Mapping[str, str]) -> None:
        self._encoder, self._originals, self._rng = encoder, originals, np.random.default_rng(0)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        vectors = self._encoder.encode([self._originals.get(text, text) for text in texts])
        noise = self._rng.standard_normal(vectors.shape, np.float32) * (NOISE_NORM / DIMENSIONS**0.5)
        vectors += noise * np.array([text in self._originals for text in texts])[:, None]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def generate_archive(reports: Sequence[Report], size: int) -> tuple[dict[str, Report], dict[str, str]]:
    """`size` reports, and each variant's original sentence. A few sentences are frequent, and most occur once."""
    rng = random.Random(0)
    counts = Counter(text for report in reports for text in report.texts)
    templates = [reports[report_index % len(reports)] for report_index in range(size)]
    slots = Counter(text for template in templates for text in template.texts)
    variant_pools = {}
    originals: dict[str, str] = {}
    for text, slot_count in slots.items():
        variants = generate_variants(text, round(VARIANT_FACTOR * counts[text] ** 0.5))[:slot_count]
        variant_pools[text] = variants + rng.choices(
            variants, [rank**-1.5 for rank in range(1, len(variants) + 1)], k=slot_count - len(variants)
        )
        originals |= {variant: text for variant in variants if variant not in counts}
        rng.shuffle(variant_pools[text])
    streams = {}
    for section in Section:
        texts = [variant_pools[text].pop() for template in templates for text in template.get_section(section)]
        indexes = rng.sample(range(len(texts)), round(SHUFFLED_FRACTION * len(texts)))
        for index, text in zip(sorted(indexes), [texts[index] for index in indexes], strict=True):
            texts[index] = text
        streams[section] = iter(texts)
    archive = {
        f"R{report_index}": Report(
            *(tuple(next(streams[section]) for _ in template.get_section(section)) for section in Section)
        )
        for report_index, template in enumerate(templates)
    }
    return archive, originals


def generate_variants(sentence: str, count: int) -> list[str]:
    """The sentence and up to `count - 1` variants, which depend only on `sentence`."""
    rng = random.Random(sentence)
    variants = {sentence: None}
    for _ in range(20 * count):
        if len(variants) == count:
            break
        words = sentence.rstrip(".").lower().split()
        words = [rng.choice(ALTERNATIVES[w]) if w in ALTERNATIVES and rng.random() < 0.5 else w for w in words]
        words = [word for word in words if len(words) < 6 or rng.random() > 0.15]
        if rng.random() < 0.3:
            words.insert(rng.randint(0, len(words)), rng.choice(ADVERBS))
        if rng.random() < 0.15:
            words.insert(0, rng.choice(PREFIXES))
        if rng.random() < 0.25:
            words.append(rng.choice(SUFFIXES))
        variants[" ".join(words).capitalize() + "."] = None
    return list(variants)
