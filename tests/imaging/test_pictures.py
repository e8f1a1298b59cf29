import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image

from sdr_core.imaging.loading import read_radiograph
from sdr_core.imaging.radiograph import Radiograph
from tests.imaging.films import encode_picture, render_pixels

GREYS = np.array([[10, 60, 120, 200]], np.uint8)
DEEP = np.array([[0, 1365, 2730, 4095]], np.uint16)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_an_8_bit_picture_shows_as_stored(mode):
    assert render_pixels(encode_picture(Image.fromarray(GREYS).convert(mode))) == GREYS.tolist()


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_shows_as_stored(mode):
    assert render_pixels(encode_picture(Image.new("L", (2, 1), 90).convert(mode), "JPEG")) == [[90, 90]]


def test_a_palette_is_looked_up():
    image = Image.fromarray(np.array([[0, 1]], np.uint8))
    image.putpalette([200, 200, 200, 30, 30, 30])
    assert render_pixels(encode_picture(image)) == [[200, 30]]


def test_transparent_pixels_are_black():
    assert render_pixels(encode_picture(np.array([[[255, 0], [255, 255]]], np.uint8))) == [[0, 255]]


@pytest.mark.parametrize("channels", [[DEEP], [DEEP, DEEP * 0 + 65535], [DEEP] * 3], ids=["grey", "alpha", "colour"])
def test_a_16_bit_png_keeps_its_depth(channels):
    film = read_radiograph(bytes(imagecodecs.png_encode(np.dstack(channels))))
    assert film.values.tolist() == DEEP.tolist()
    assert film.display().tolist() == [[0, 85, 170, 255]]


@pytest.mark.parametrize(("kind", "dtype"), [("JPEG", np.uint8), ("PNG", np.uint8), ("PNG", np.uint16)])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied(kind, dtype, orientation, turns):
    upright = np.kron([[255, 0, 0], [0, 0, 0]], np.ones((8, 8))).astype(dtype)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    assert render_pixels(encode_picture(np.rot90(upright, turns).copy(), kind, exif=exif)) == upright.tolist()


def test_resizing_keeps_the_whole_film_without_aliasing():
    stripes = np.tile(np.array([0, 255], np.uint8), (300, 1500))
    stripes[:, :300] = 255
    small = np.asarray(Radiograph.from_array(stripes).resize_to(50, 50))
    assert small[:, :3].min() == 255
    assert np.abs(small[:, 8:] - 127.5).max() < 3


@pytest.mark.parametrize(("shape", "size"), [((200, 400), (100, 50)), ((20, 40), (40, 20)), ((1, 900), (100, 1))])
def test_fitting_keeps_proportions_and_never_enlarges(shape, size):
    assert Radiograph.from_array(np.zeros(shape, np.uint8)).resize_to_fit(100).size == size
