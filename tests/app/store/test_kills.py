import multiprocessing
import random
import sqlite3
import time
from contextlib import closing, suppress
from itertools import count

import pytest

from sdr_app.store.store import Store
from tests.app.store.samples import add_film, add_review, add_run


def save_reviews_until_killed(data_dir, attempt, pipe):
    store = Store(data_dir)
    for number in count():
        run = add_run(store, add_film(store, f"{attempt}-{number}"))
        for revision in range(5):
            pipe.send(add_review(store, run, based_on=revision, findings=f"{attempt} {number} " * 500))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fifty_kills_at_random_times_lose_no_acknowledged_review(data_dir):
    delays, acknowledged = random.Random(0), []
    # A forked child needs no imports, so it is saving within a few hundredths of a second.
    context = multiprocessing.get_context("fork")
    for attempt in range(50):
        received, sent = context.Pipe(duplex=False)
        child = context.Process(target=save_reviews_until_killed, args=(data_dir, attempt, sent), daemon=True)
        child.start()
        sent.close()
        assert received.poll(60)
        acknowledged.append(received.recv())
        time.sleep(delays.uniform(0, 0.03))
        child.kill()
        child.join()
        with received, suppress(EOFError, OSError):
            while True:
                acknowledged.append(received.recv())

    with closing(Store(data_dir)) as store:
        records = list(store.readings.iterate_records(earlier_revisions=True))
        assert set(acknowledged) <= {review for record in records for review in record.reviews}
        assert all(store.studies.read(record.study.film).startswith(b"pixels") for record in records)
    with closing(sqlite3.connect(data_dir / "sdr.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
