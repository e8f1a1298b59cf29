"""The page in Chromium beside the Python call, with the served checkpoint and a full worklist.

`ratio` is the Python call's time over the browser's, from a click on Draft to the chosen draft.
`screening_delay` is the relative increase in a run's time while imported studies wait for background screening.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from playwright.sync_api import Page

from benchmarks import films
from benchmarks.serving import Client, Server, build_dicom, launch_chromium
from benchmarks.timing import summarize_seconds
from sdr_app.services.triage import get_screener_id
from sdr_app.store.screenings import Triage
from sdr_app.store.store import Store
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.events import Event
from sdr_core.imaging.gate import objection
from sdr_core.imaging.loading import read_radiograph
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.settings import Settings

STOPWATCH = Path(__file__).with_name("stopwatch.js")
FIRST_TEXT, CHOSEN = ".card :is(.tail, .text)", ".card.chosen"
_REST_SECONDS = 0.3
_BACKLOG_SIZE = 8


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks page", description=__doc__)
    parser.add_argument("--manifest", type=Path, help=films.HELP)
    parser.add_argument("--films", type=int, default=5)
    parser.add_argument("--studies", type=int, default=5000, help="already in the store, each with a run")
    options = parser.parse_args(argv)

    drafter = Drafter.load()
    screener = drafter.prompt_builder.screener
    assert screener
    radiographs = films.load_films(options.manifest, options.films + 1)
    with tempfile.TemporaryDirectory() as directory, launch_chromium() as browser:
        _fill_store(Path(directory), options.studies, list(drafter.draft(radiographs[0])), get_screener_id(screener))
        start = time.perf_counter()
        with Server(Path(directory)) as server:
            served = time.perf_counter() - start
            server.create_client().wait_for_models()
            ready = time.perf_counter() - start
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(server.url)
            _warm_up, *drafted = [
                _time_drafting(page, server.create_client(), drafter, film, number)
                for number, film in enumerate(radiographs)
            ]
            browsed = [_time_browsing(page, server.url, number) for number in range(options.films)]
            checks = [_time_check(page, number) for number in range(options.films)]
            delay = _measure_screening_delay(server, radiographs)
    figures = {
        name: summarize_seconds([row[name] for row in rows])
        for rows in (drafted, browsed, checks)
        for name in sorted(rows[0])
    }
    ratio = np.median([row["python_draft"] / row["click_to_chosen"] for row in drafted])
    starts = {"screening_delay": delay, "start_to_page": round(served, 2), "start_to_ready": round(ready, 2)}
    return {"ratio": round(float(ratio), 3), "studies": options.studies, "films": options.films, **starts, **figures}


def _fill_store(data_dir: Path, count: int, events: Sequence[Event], screener_id: str) -> None:
    """Thumbnails, since the number of studies is what is tested, and they are never opened."""
    pixels = np.random.default_rng(0).integers(0, 256, (count, 16, 16), np.uint8)
    with closing(Store(data_dir)) as store:
        for number, thumbnail in enumerate(pixels):
            png = io.BytesIO()
            Image.fromarray(thumbnail).save(png, "PNG")
            study = store.studies.add(png.getvalue(), f"{number}.png", Radiograph.from_array(thumbnail), None, "reader")
            store.screenings.save(study.film.id, screener_id, Triage(("effusion",) * (number % 2), False, number % 97))
            store.runs.save(study.film.id, events, "reader")


def _time_action(page: Page, action: Callable[[], object], *selectors: str) -> list[float]:
    time.sleep(_REST_SECONDS)
    page.evaluate(STOPWATCH.read_text(), selectors)
    action()
    seconds = page.evaluate("timings")
    time.sleep(_REST_SECONDS)
    return seconds


def _time_drafting(page: Page, client: Client, drafter: Drafter, film: Radiograph, number: int) -> dict[str, float]:
    """Drop a new film, then draft it again with another seed: in the browser, and from Python."""
    data = build_dicom(film, f"timed-{number}-")
    seeds = 2 * number, 2 * number + 1

    def set_seed(seed: int) -> None:
        page.evaluate("(seed) => sdr.saveSettings({ seed: String(seed) })", seed)

    def time_browser() -> dict[str, float]:
        page.get_by_role("button", name="Open files").wait_for()
        set_seed(seeds[0])
        file: Any = {"name": "film.dcm", "mimeType": "application/dicom", "buffer": data}
        dropped = _time_action(page, lambda: page.set_input_files("#files", file), FIRST_TEXT, CHOSEN)
        set_seed(seeds[1])
        clicked = _time_action(page, lambda: page.click("#draft"), FIRST_TEXT, CHOSEN)
        # Background screening of this film must not slow the Python call.
        page.wait_for_function("sdr.state.regions")
        while client.call("get_worklist", text=f"timed-{number}-")["is_screening"]:
            time.sleep(0.1)
        names = "drop_to_first_text", "drop_to_chosen", "click_to_first_text", "click_to_chosen"
        return dict(zip(names, dropped + clicked, strict=True))

    def time_python() -> dict[str, float]:
        start = time.perf_counter()
        radiograph = read_radiograph(data)
        objection(radiograph)
        list(drafter.draft(radiograph, Settings(seed=seeds[0])))
        middle = time.perf_counter()
        list(drafter.draft(radiograph, Settings(seed=seeds[1])))
        return {"python_open_and_draft": middle - start, "python_draft": time.perf_counter() - middle}

    return time_browser() | time_python() if number % 2 else time_python() | time_browser()


def _time_browsing(page: Page, url: str, number: int) -> dict[str, float]:
    """Load the page, search the whole worklist, and open a stored study of full size."""
    page.goto(url, wait_until="commit")
    # At every frame: a locator looks again only after up to half a second.
    loaded = (
        page.wait_for_function("() => document.querySelector('#studies li') && performance.now()").json_value() / 1000
    )
    (paged,) = _time_action(page, lambda: page.click("#studies .pager button"), "#studies .pager:first-child")
    page.fill("#filter input", f"timed-{number}-")
    row = page.locator("#studies li:only-child button")
    row.wait_for()
    opened = _time_action(page, row.click, CHOSEN, ".levels")
    return {"page_load_to_worklist": loaded, "worklist_page": paged, "open_study": max(opened)}


def _time_check(page: Page, number: int) -> dict[str, float]:
    """From the keystroke that completes a contradiction to its mark, in a report of usual length."""
    text = (
        f"The heart is normal in size. The lungs are clear. There are {number + 2} old rib fractures. No pneumothorax."
    )
    page.fill("#impression", "No acute cardiopulmonary abnormality.")
    page.fill("#findings", f"{text} Small left pneumothora")
    page.locator("mark.serious").first.wait_for(state="detached")
    return {"keystroke_to_check": _time_action(page, lambda: page.keyboard.press("x"), "mark.serious")[0]}


def _measure_screening_delay(server: Server, radiographs: Sequence[Radiograph]) -> float:
    """Time each run twice with one seed: with nothing to screen, and while a backlog is being screened."""
    client, ratios = server.create_client(), []
    study_id = client.upload(build_dicom(radiographs[0], "watched"))[0]["study"]

    def time_run(seed: int) -> float:
        start = time.perf_counter()
        client.draft(study_id, settings={"seed": seed}, override=True)
        return time.perf_counter() - start

    def is_screening(text: str) -> bool:
        return client.call("get_worklist", text=text)["is_screening"]

    for seed in range(3):
        # The first run fills the encoder's cache for both timed ones.
        _, idle_seconds = time_run(seed), time_run(seed)
        backlog = [build_dicom(radiographs[seed], f"backlog-{seed}-{number}-") for number in range(_BACKLOG_SIZE)]
        # A run pauses screening, so the backlog builds up during a long one.
        blocker = client.call("start_run", study_id=study_id, request={"settings": {"k": 32, "policy": "off"}})
        for data in backlog:
            client.upload(data)
        client.call("stop_job", job_id=blocker["job_id"], save=False)
        while is_screening(f"backlog-{seed}-0-"):
            time.sleep(0.05)
        if not is_screening("backlog"):
            raise RuntimeError("The backlog was screened before the timed run started.")
        ratios.append(time_run(seed) / idle_seconds)
        while is_screening("backlog"):
            time.sleep(0.2)
    return round(float(np.median(ratios)) - 1, 3)
