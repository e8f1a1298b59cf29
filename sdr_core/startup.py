"""Shortens a command's start. It changes interpreter-wide settings, so the library never calls it."""

import atexit
import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

# Under the mode "all", the filter also decides for explicit `lazy` imports, so SDR's own packages must pass it.
_LAZY_IMPORTERS = ("transformers", "sdr_core", "sdr_app")


@contextmanager
def accelerate_startup() -> Iterator[None]:
    """Load models inside this block. It defers the unused imports of transformers, such as scikit-learn.

    The garbage collector is paused, and afterwards skips the objects that the block created.
    """
    # The default lock is a named semaphore, which a helper process reports as leaked unless the interpreter unwinds.
    tqdm.set_lock(threading.RLock())
    previous_mode, previous_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, *_: (importer or "").partition(".")[0] in _LAZY_IMPORTERS)
    sys.set_lazy_imports("all")
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        # Extension modules report the objects that are still frozen at exit as leaks.
        atexit.register(gc.unfreeze)
        gc.enable()
        sys.set_lazy_imports(previous_mode)
        sys.set_lazy_imports_filter(previous_filter)
