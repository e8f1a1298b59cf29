import numpy as np

from sdr_core.corpus import precomputed
from sdr_core.corpus.default import load_default_corpus
from sdr_core.corpus.precomputed import PrecomputedEncoder, write_vectors
from sdr_core.reports.report import Section
from sdr_core.scoring.encoder import get_default_encoder, get_float32_encoder

NEW_SENTENCE = "A sentence that no Open-i report holds."


def test_the_shipped_vectors_cover_the_default_corpus_and_equal_the_encoders():
    corpus, encoder = load_default_corpus(), PrecomputedEncoder()
    texts = [text for section in Section for text in corpus.list_sentences(section)]
    # A change to the parser may split a few sentences differently. Those are embedded on the first run.
    assert np.mean([text in encoder for text in texts]) > 0.99
    sample = [text for text in texts[::700] if text in encoder]
    np.testing.assert_allclose(encoder.encode(sample), get_float32_encoder().encode(sample), atol=1e-3)


def test_other_sentences_are_embedded():
    vectors = PrecomputedEncoder().encode([NEW_SENTENCE, "No pneumothorax.", NEW_SENTENCE])
    np.testing.assert_array_equal(vectors[[0, 2]], get_default_encoder().encode([NEW_SENTENCE] * 2))


def test_the_vectors_of_another_encoder_are_ignored(tmp_path, monkeypatch):
    write_vectors([NEW_SENTENCE], get_default_encoder(), tmp_path / "vectors.npz")
    assert NEW_SENTENCE in PrecomputedEncoder(tmp_path / "vectors.npz")
    monkeypatch.setattr(precomputed, "MODEL", "another/encoder")
    assert NEW_SENTENCE not in PrecomputedEncoder(tmp_path / "vectors.npz")
