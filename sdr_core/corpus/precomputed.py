"""Precomputed vectors of the Open-i sentences, so that the first run does not have to embed them.

The file holds no text: each vector is keyed by a digest of its sentence. Regenerate it with
`python -m sdr_core.corpus.precomputed`.
"""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

import sdr_models
from sdr_core.files import create_file_atomically
from sdr_core.scoring.encoder import DIMENSIONS, MODEL, Encoder, get_default_encoder


class PrecomputedEncoder:
    """Looks sentences up in `path`, and embeds the others. A file made with another encoder is ignored."""

    def __init__(self, path: Path = sdr_models.OPENI_VECTORS) -> None:
        with np.load(path) as file:
            digests = file["digests"].tolist() if file["encoder"] == MODEL else []
            self._vectors = dict(zip(digests, file["vectors"], strict=False))

    def __contains__(self, text: str) -> bool:
        return _hash_sentence(text) in self._vectors

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        missing = [text for text in texts if text not in self]
        embedded = dict(zip(missing, get_default_encoder().encode(missing), strict=True))
        rows = [embedded[text] if text in embedded else self._vectors[_hash_sentence(text)] for text in texts]
        return np.array(rows, np.float32).reshape(-1, DIMENSIONS)


def write_vectors(texts: Iterable[str], encoder: Encoder, path: Path) -> None:
    """Stores float16, as a corpus does, so a corpus is the same with and without the file."""
    ordered = sorted(set(texts), key=_hash_sentence)
    digests = np.array([_hash_sentence(text) for text in ordered], np.uint64)
    with create_file_atomically(path) as temporary_path:
        vectors = encoder.encode(ordered).astype(np.float16)
        np.savez_compressed(temporary_path, encoder=MODEL, digests=digests, vectors=vectors)


def _hash_sentence(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:8])


if __name__ == "__main__":
    from sdr_core.corpus.default import read_openi_reports

    sentences = (text for report in read_openi_reports().values() for text in report.texts)
    write_vectors(sentences, get_default_encoder(), sdr_models.OPENI_VECTORS)
