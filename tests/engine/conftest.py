import numpy as np
import pytest
import torch
from PIL import Image

from sdr_core.modeling.checkpoint import Checkpoint
from tests.tiny_models import TINY_MODELS


@pytest.fixture(scope="session", params=TINY_MODELS)
def tiny_model(request, tmp_path_factory):
    """A model of each architecture, and its processor."""
    return Checkpoint.open(TINY_MODELS[request.param](tmp_path_factory.mktemp(request.param))).load(torch.float32)


@pytest.fixture
def image():
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 80, 3), np.uint8))
