import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from sdr_core.scoring.encoder import DIMENSIONS, MODEL, SentenceEncoder, get_default_encoder, get_float32_encoder

SENTENCES = [
    "Cardiomegaly.",
    "There is a small left pleural effusion.",
    "No pneumothorax.",
    "A 3.5 cm mass projects over the right hilum, and a chest CT is recommended to characterise it further.",
]


@pytest.fixture(scope="module")
def encoder():
    return SentenceEncoder(capacity=3)


def test_rows_are_unit_vectors_in_input_order():
    vectors = get_default_encoder().encode([*SENTENCES, SENTENCES[0]])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(vectors[0], vectors[-1])
    assert get_default_encoder().encode([]).shape == (0, DIMENSIONS)


def test_reduced_precision_changes_no_cost_by_more_than_0_002():
    fast, exact = get_default_encoder().encode(SENTENCES), get_float32_encoder().encode(SENTENCES)
    np.testing.assert_allclose(fast @ fast.T / 2, exact @ exact.T / 2, atol=2e-3)


def test_a_vector_does_not_depend_on_its_batch(encoder):
    encoder.clear_cache()
    unbatched = np.concatenate([encoder.encode([sentence]) for sentence in SENTENCES])
    encoder.clear_cache()
    np.testing.assert_allclose(encoder.encode(SENTENCES), unbatched, atol=1e-5)


def test_a_sentence_is_embedded_again_only_after_it_has_left_the_cache(encoder):
    encoder.encode(["Loads the model."])
    encoder.clear_cache()
    batch_sizes = []
    with encoder._model.register_forward_hook(lambda _, inputs, output: batch_sizes.append(len(output[0]))):
        for texts in (["A.", "B.", "A."], ["B.", "C."], ["A."], ["D."], ["A.", "C."], ["B."]):
            encoder.encode(texts)
    assert batch_sizes == [2, 1, 1, 1]


def test_threads_share_an_encoder(encoder):
    with ThreadPoolExecutor(4) as pool:
        vectors = list(pool.map(lambda sentence: encoder.encode([sentence])[0], SENTENCES * 2))
    np.testing.assert_allclose(vectors, get_default_encoder().encode(SENTENCES * 2), atol=1e-5)


def test_vectors_equal_stock_sentence_transformers_including_truncation():
    texts = [*SENTENCES, "opacity " * 100 + "effusion " * 500]
    np.testing.assert_allclose(get_float32_encoder().encode(texts), SentenceTransformer(MODEL).encode(texts), atol=1e-5)


def test_importing_the_scoring_code_loads_neither_torch_nor_faiss():
    code = "import sys, sdr_core.selection.rules, sdr_core.training.rewards; print({'torch', 'faiss'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
