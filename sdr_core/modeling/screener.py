"""The screener: a classifier that marks each finding on a film as reported, ruled out or open."""

from pathlib import Path

import torch

from sdr_core.acceleration import all_cores, optimize_for_inference, select_device, select_dtype
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.calibration import Calibration, convert_format_1, read_calibration
from sdr_core.modeling.cue import Screening
from sdr_core.modeling.network import Network, load_network, resize_film
from sdr_core.packing import pack_convolutions


class Screener:
    def __init__(self, network: Network, image_size: int, calibration: Calibration) -> None:
        self._network, self._image_size, self.calibration = network, image_size, calibration

    @classmethod
    def open(cls, weights_path: Path, calibration_path: Path) -> Screener:
        """A screener of checkpoint format 1 holds its thresholds in `weights_path`, and has no other file."""
        network, metadata = load_network(weights_path)
        calibration = convert_format_1(metadata["calls"]) if "calls" in metadata else read_calibration(calibration_path)
        device = select_device()
        network.to(device).backbone.to(select_dtype(device))
        optimize_for_inference(network.backbone)
        pack_convolutions(network.backbone)
        return cls(network, metadata["size"], calibration)

    @torch.inference_mode()
    def screen(self, radiograph: Radiograph) -> Screening:
        film = resize_film(radiograph, self._image_size).to(self._network.whole.weight.device)
        with all_cores():
            maps = self._network(film[None])[0].cpu().numpy()
        return self.calibration.interpret_maps(maps)
