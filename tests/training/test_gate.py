import numpy as np
import torch

from sdr_core.imaging.gate_network import THUMBNAIL_SIZE, compute_logits
from sdr_core.imaging.loading import sample_film
from sdr_core.training.gate import train_gate


def test_the_exported_weights_compute_the_trained_networks_logits():
    network = train_gate([sample_film()], [sample_film()], steps=10)
    weights, thumbnail = network.export_weights(), torch.rand(THUMBNAIL_SIZE, THUMBNAIL_SIZE).cumsum(0) / THUMBNAIL_SIZE
    with torch.no_grad():
        expected = network(thumbnail[None, None])[0].numpy()
    assert np.ptp(expected) > 0.05
    np.testing.assert_allclose(compute_logits(thumbnail.numpy(), weights), expected, atol=1e-3)
