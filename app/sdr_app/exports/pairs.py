"""Preference pairs for `sdr train dpo`."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations

from sdr_app.exports.research import encode_json_lines
from sdr_app.exports.scrubbing import create_scrubber
from sdr_app.store.protocols import DEFAULT_EXPERIMENT
from sdr_app.store.readings import StudyRecord
from sdr_app.store.studies import Studies
from sdr_core.imaging.loading import read_radiograph
from sdr_core.reports.paraphrases import are_paraphrases

PAIRS_FILE = "pairs.jsonl"
_MAX_IMAGE_SIDE = 1024


@dataclass(frozen=True)
class _Preference:
    film_id: str
    reader: str
    texts: tuple[str, str]
    """The chosen text and the rejected text."""
    source_id: str | None
    experiment: str | None = None
    arms: tuple[str | None, str | None] = (None, None)


def generate_pair_files(
    records: Iterable[StudyRecord], studies: Studies, include_paraphrases: bool = False
) -> Iterator[tuple[str, bytes]]:
    """The image of each film that has a pair, then the pairs file. Nothing if there is no pair."""
    pairs = []
    for record in records:
        preferences = [*_compare_options(record, include_paraphrases), *_compare_reviews(record)]
        if not preferences:
            continue
        scrubber = create_scrubber(record, studies)
        written_film_ids = set()
        for preference in preferences:
            chosen, rejected = preference.texts
            # Training text must hold neither an identifier nor its replacement marker.
            if chosen == rejected or scrubber.has_identifier(chosen) or scrubber.has_identifier(rejected):
                continue
            image = f"images/{preference.film_id}.png"
            if preference.film_id not in written_film_ids:
                written_film_ids.add(preference.film_id)
                yield image, _encode_png(studies.read(record.study.get_film(preference.film_id)))
            pairs.append(
                {
                    "image": image,
                    "chosen": chosen,
                    "rejected": rejected,
                    "study": record.study.id,
                    "reader": preference.reader,
                    "experiment": preference.experiment,
                    "source_id": preference.source_id,
                    "chosen_arm": preference.arms[0],
                    "rejected_arm": preference.arms[1],
                }
            )
    if pairs:
        yield PAIRS_FILE, encode_json_lines(pairs)


def _compare_options(record: StudyRecord, include_paraphrases: bool) -> Iterator[_Preference]:
    for annotation in record.annotations:
        item = record.items[annotation.item_id]
        keeps_all = include_paraphrases or item.experiment.id == DEFAULT_EXPERIMENT
        drafts = [item.drafts[indices[0]] for indices in annotation.options]
        ranked = zip(annotation.answer.competition_ranks, drafts, strict=True)
        for (rank, chosen), (other_rank, rejected) in permutations(ranked, 2):
            is_better = rank and other_rank and rank < other_rank
            if is_better and (keeps_all or not are_paraphrases(chosen.report, rejected.report)):
                texts, arms = (str(chosen.report), str(rejected.report)), (chosen.arm, rejected.arm)
                yield _Preference(item.film_id, annotation.reader, texts, item.source_id, item.experiment.name, arms)


def _compare_reviews(record: StudyRecord) -> Iterator[_Preference]:
    for review in record.reviews:
        run = record.get_run(review)
        # A review with an empty section would train the model to omit that section.
        if run is None or not (review.findings.strip() and review.impression.strip()):
            continue
        # A reviewer need not have read the other drafts, so only these two count as rejected.
        selected_text = review.draft_text if run.winner is None else str(run.drafts[run.winner].report)
        for rejected in dict.fromkeys((review.draft_text, selected_text)):
            yield _Preference(run.film_id, review.reader, (review.text, rejected), record.source_id)


def _encode_png(data: bytes) -> bytes:
    image = read_radiograph(data).resize_to_fit(_MAX_IMAGE_SIDE)
    encoded = io.BytesIO()
    image.save(encoded, "PNG")
    return encoded.getvalue()
