"""Small studies and runs, in model-written words, for tests of the store and of what reads it."""

import zlib

import numpy as np

from sdr_core.corpus.match import Match
from sdr_core.drafting.events import Finished, Matched, Selected, Started, Text
from sdr_core.generators.protocol import DraftStatus, ModelInfo
from sdr_core.imaging.radiograph import Header, Radiograph
from sdr_core.reports.report import Report
from sdr_core.settings import Settings

NORMAL = Report(("Both lungs look clear.", "The heart is of usual size."), ("Nothing acute is seen.",))
EFFUSION = Report(("A small effusion lies at the left base.",), ("Small left effusion.",))
BIG_HEART = Report(("The heart looks enlarged.",), ("Enlarged heart.",))


def add_film(store, name="a.dcm", objection=None, data=None, **header):
    """Films of different names have different pixels."""
    values = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 255, (8, 8), np.uint16)
    radiograph = Radiograph(values, (0, 255), Header(**header))
    return store.studies.add(data or b"pixels of " + name.encode(), name, radiograph, objection, "importer")


def events_of(*reports, winner=0):
    events = [Started(ModelInfo("sample-model"), "sample-corpus", Settings(k=len(reports), seed=7))]
    for draft, report in enumerate(reports):
        events.append(Text(draft, str(report), 12, 0))
        events += [Matched(draft, s.section, s.text, Match(s.text, "r1", 0.0), 0.0, 12) for s in report.sentences]
        events.append(Finished(draft, DraftStatus.COMPLETE, 12))
    return [*events, Selected(winner, (0.1,) * len(reports), (), (), (), 0)]


def add_run(store, study, reports=(NORMAL, EFFUSION, NORMAL, BIG_HEART), **options):
    return store.runs.save(study.film.id, events_of(*reports), "drafter", **options)


def add_review(store, run, reader="reader-a", based_on=0, **changes):
    fields = {"draft": 1, "findings": "A small effusion lies at the right base.", "impression": "Small effusion."}
    return store.reviews.save(run.id, reader, **{"seconds": 30, **fields, **changes}, based_on=based_on)


def list_options(store, study, reader):
    """The options of the default experiment in the reader's order, or `None` without a blinded run."""
    task = store.annotations.get_task(study.id, reader)
    return task and task.options


def ranks_for(store, study, reader, *best_first):
    """Ranks, in the order that the reader is shown, which put these reports first."""
    shown = list_options(store, study, reader)
    return tuple(best_first.index(report) + 1 if report in best_first else None for report in shown)
