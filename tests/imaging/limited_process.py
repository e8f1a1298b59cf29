"""`open FILE...` or `mutate DIRECTORY COUNT` under memory and CPU time limits. Prints one line per file."""

import json
import random
import resource
import signal
import sys
from pathlib import Path

from sdr_core.errors import SdrError
from sdr_core.imaging.loading import read_radiograph
from sdr_core.imaging.sources import list_source_files

MEMORY_BYTES = 2**30
CPU_SECONDS_PER_FILE = 10


def mutate_bytes(data, seed):
    """Most edits fall on the header, or on the start of the pixel data, where a decoder reads its sizes."""
    generator, data = random.Random(seed), bytearray(data)
    pixels = max(0, data.rfind(b"\xe0\x7f\x10\x00"))
    image_group = max(0, data.find(b"\x28\x00\x02\x00"))
    start, span = generator.choice([(0, 2000), (image_group, 300), (pixels, 300), (0, len(data))])
    for _ in range(generator.choice([1, 1, 2, 8, 32])):
        offset, length = start + generator.randrange(span), generator.choice([1, 1, 2, 4])
        noise = generator.choice([generator.randbytes(length), bytes(length), b"\xff" * length])
        (edit,) = generator.choices(["overwrite", "insert", "delete", "cut"], [30, 1, 1, 1])
        ends = {"overwrite": offset + length, "insert": offset, "delete": offset + length, "cut": len(data)}
        data[offset : ends[edit]] = noise if edit in ("overwrite", "insert") else b""
    return bytes(data)


def print_outcome(read):
    # With no handler, the signal ends the process even inside a decoder.
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_FILE)
    try:
        assert read_radiograph(read()).display().ndim == 2
        outcome = "image"
    except SdrError as error:
        outcome = str(error)
    print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    command, *arguments = sys.argv[1:]
    if command == "open":
        for path in arguments:
            print_outcome(list_source_files(path)[0].read)
    else:
        originals = [path.read_bytes() for path in sorted(Path(arguments[0]).iterdir())]
        for seed in range(int(arguments[1])):
            print_outcome(lambda seed=seed: mutate_bytes(originals[seed % len(originals)], seed))
