"""Random images that are not chest films: the gate's negative training examples."""

import string
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from sdr_core.imaging.greyscale import render_dicom
from sdr_core.imaging.loading import load_radiograph, sample_film

_SIDE = 256
_SCANS = ("MR2_UNCR.dcm", "US1_UNCR.dcm", "OBXXXX1A.dcm")


class NegativeImageGenerator:
    def __init__(self, films: Sequence[Image.Image], seed: int) -> None:
        self.films = films
        self.photos = _load_packaged_images()
        self.rng = np.random.default_rng(seed)

    def sample_image(self) -> Image.Image:
        samplers = [self._sample_photo] * 4
        samplers += [self._sample_film_crop, self._sample_limb, self._sample_ct_slice, self._sample_shapes] * 2
        samplers += [self._sample_noise_image, self._sample_screenshot, self._sample_shuffled_film]
        image = self._choose(samplers)()
        if self.rng.random() < 0.2:
            # The gate must not accept an image for its symmetry alone.
            image.paste(ImageOps.mirror(image.crop((0, 0, _SIDE // 2, _SIDE))), (_SIDE // 2, 0))
        if self.rng.random() < 0.3:
            image = image.filter(ImageFilter.GaussianBlur(self.rng.uniform(1, 5)))
        if self.rng.random() < 0.25:
            image = ImageOps.invert(image)
        return image.rotate(self._choose((0, 0, 0, 90, 180, 270)))

    def crop_partial_chest(self, film: Image.Image) -> Image.Image:
        """35-60% of `film` along one axis or both: stretched, letterboxed, or masked in its original position."""
        film = film.resize((_SIDE, _SIDE))
        box = [0, 0, _SIDE, _SIDE]
        for axis in self._choose([(0,)] * 4 + [(1,)] * 5 + [(0, 1)]):
            length = round(_SIDE * self.rng.uniform(0.35, 0.6))
            box[axis], box[axis + 2] = self._choose(((0, length), (_SIDE - length, _SIDE)))
        left, top, right, bottom = box
        part, layout = film.crop((left, top, right, bottom)), self.rng.random()
        if layout < 0.6:
            return part
        centered = layout < 0.8
        # A white mask in the original position would look like an opaque hemithorax.
        canvas = Image.new("L", film.size, self._choose((0, 0, self._sample_grey())) if centered else 0)
        canvas.paste(part, ((_SIDE - part.width) // 2, (_SIDE - part.height) // 2) if centered else (left, top))
        return canvas

    def _sample_photo(self) -> Image.Image:
        return self._sample_crop(self._choose(self.photos), 0.15, 1)

    def _sample_film_crop(self) -> Image.Image:
        """A close-up, or a strip of abdomen, neck or shoulder: real X-ray texture with no whole lung."""
        film = self._choose(self.films)
        strips = ((0.2, 0.75, 0.8, 1), (0.25, 0, 0.75, 0.22), (0, 0, 0.28, 0.6), (0.4, 0, 0.6, 1))
        if self.rng.random() < 0.5:
            return self._sample_crop(film, 0.15, 0.4)
        return film.resize((_SIDE, _SIDE), box=tuple(np.multiply(self._choose(strips), film.size * 2)))

    def _sample_shuffled_film(self) -> Image.Image:
        tiles = np.asarray(self._choose(self.films).resize((_SIDE, _SIDE))).reshape(4, 64, 4, 64).swapaxes(1, 2)
        tiles = self.rng.permutation(tiles.reshape(16, 64, 64))
        return Image.fromarray(tiles.reshape(4, 4, 64, 64).swapaxes(1, 2).reshape(_SIDE, _SIDE))

    def _sample_limb(self) -> Image.Image:
        """Cylinders of soft tissue with bones in them, on a collimated plate."""
        uniform = self.rng.uniform
        y, x = np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j]
        density = np.zeros_like(x)
        count = self._choose((1, 1, 1, 2, 4))
        for centre in np.linspace(-1, 1, count + 2)[1:-1]:
            offset_x = x - centre - uniform(-0.15, 0.15) * y - uniform(-0.1, 0.1) * y**2
            radius = uniform(0.15, 0.6) / count * (1 + uniform(-0.4, 0.4) * y)
            density += uniform(0.2, 0.6) * np.sqrt(np.clip(1 - (offset_x / radius) ** 2, 0, 1))
            flare = 1 + uniform(0, 1.2) * np.exp(-(((y - uniform(-1, 1)) / 0.25) ** 2))
            for offset in uniform(-0.4, 0.4, self._choose((1, 2))):
                depth = np.abs(offset_x / radius - offset) / (uniform(0.1, 0.35) * flare)
                density += uniform(0.15, 0.4) * (depth < 1) * (0.7 + 0.3 * depth)
        density[np.abs(x) > uniform(0.35, 1.2)] = self._choose((0, 1))
        return _to_image(density)

    def _sample_ct_slice(self) -> Image.Image:
        """A cross-section: a body on black, with lungs or organs, a heart and a vertebra."""
        uniform = self.rng.uniform
        y, x = np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j]
        x, y = x + 0.3 * self._sample_noise(4) - 0.15, y + 0.3 * self._sample_noise(4) - 0.15
        x, y = x / uniform(0.7, 1.1), y / uniform(0.55, 0.95)
        tissue, lung, width = uniform(0.35, 0.95), uniform(0, 0.3), uniform(0.25, 0.38)
        density = np.where(np.hypot(x, y) < 1, tissue * uniform(0.6, 1), 0)
        density[np.hypot(x, y) < 0.88] = tissue
        lungs = np.hypot((np.abs(x) - 0.44) / width, y / uniform(0.45, 0.72)) < 1
        density[lungs] = lung + uniform(0, 0.4) * self._sample_noise(1.5)[lungs]
        density[np.hypot(x - uniform(0, 0.2), y + 0.2) < uniform(0.1, 0.4)] = tissue * uniform(1, 1.4)
        density[np.hypot(x, y - 0.5) < 0.14] = 1
        return _to_image(density)

    def _sample_shapes(self) -> Image.Image:
        image = self._sample_noise_image()
        for _ in range(self._choose((2, 5, 12, 40))):
            mask = Image.new("L", image.size)
            self._choose((ImageDraw.Draw(mask).ellipse, ImageDraw.Draw(mask).rectangle))(self._sample_box(), 255)
            fill = self._sample_photo() if self.rng.random() < 0.2 else self._sample_grey()
            image.paste(fill, mask=mask.rotate(self.rng.uniform(0, 90)))
        return image

    def _sample_noise_image(self) -> Image.Image:
        return _to_image(self._sample_noise(self.rng.uniform(0, 4.5)))

    def _sample_screenshot(self) -> Image.Image:
        image = Image.new("L", (_SIDE, _SIDE), self._sample_grey())
        canvas = ImageDraw.Draw(image)
        for _ in range(self.rng.integers(8)):
            canvas.rectangle(self._sample_box(), self._sample_grey(), self._sample_grey())
        for top in range(0, _SIDE, self.rng.integers(10, 40)):
            words = "".join(self.rng.choice(list(string.ascii_letters + " " * 10), self.rng.integers(40)))
            canvas.text((int(self.rng.integers(60)), top), words, self._sample_grey())
        if self.rng.random() < 0.4:
            inset = self._choose(self.films).resize(tuple(self.rng.integers(40, 100, 2)))
            left, top = self.rng.integers(160, size=2).tolist()
            image.paste(inset, (left, top))
        return image

    def _sample_noise(self, smoothness: float) -> np.ndarray:
        """Noise in 0..1 whose power falls as frequency ** -smoothness."""
        frequency = np.hypot(np.fft.fftfreq(_SIDE)[:, None], np.fft.rfftfreq(_SIDE)) + 1 / _SIDE
        phases = np.exp(2j * np.pi * self.rng.random(frequency.shape, np.float32))
        field = np.fft.irfft2(phases * frequency ** (-smoothness / 2))
        return (field - field.min()) / np.ptp(field)

    def _sample_crop(self, image: Image.Image, min_scale: float, max_scale: float) -> Image.Image:
        size = self.rng.uniform(min_scale, max_scale, 2) * image.size
        corner = self.rng.random(2) * (image.size - size)
        return image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, (*corner, *(corner + size)))

    def _sample_box(self) -> list[float]:
        centre, half_size = self.rng.uniform(0, _SIDE, 2), self.rng.uniform(4, _SIDE / 3, 2)
        return [*(centre - half_size), *(centre + half_size)]

    def _sample_grey(self) -> int:
        return int(np.clip(self.rng.integers(-40, 300), 0, 255))

    def _choose(self, options: Sequence[Any]) -> Any:
        return options[int(self.rng.integers(len(options)))]


def _to_image(density: np.ndarray) -> Image.Image:
    return Image.fromarray((density.clip(0, 1) * 255).astype(np.uint8))


def _load_packaged_images() -> list[Image.Image]:
    """scikit-image's photographs, and an MR and two ultrasound images of pydicom-data."""
    directory = Path(str(distribution("scikit-image").locate_file("skimage/data")))
    photographs = [load_radiograph(path) for path in sorted(directory.glob("*.[pj][np]g"))]
    scans = [pydicom.dcmread(sample_film().with_name(name)) for name in _SCANS]
    return [film.resize_to(384, 384) for film in photographs + [render_dicom(scan, scan.pixel_array) for scan in scans]]
