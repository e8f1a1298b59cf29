"""An LRU cache of decoded films, shared by import, drafting and the viewer."""

import threading

from cachetools import LRUCache, cached

from sdr_core import limits
from sdr_core.imaging.loading import read_radiograph
from sdr_core.imaging.radiograph import Radiograph

# The capacity is three films of up to 2**24 pixels, or one of the maximum size.
_cache: LRUCache[bytes, Radiograph] = LRUCache(limits.FILM_PIXELS, getsizeof=lambda film: max(film.values.size, 2**24))


@cached(_cache, key=lambda data: data, condition=threading.Condition())
def decode_film(data: bytes) -> Radiograph:
    return read_radiograph(data)
