import imagecodecs
import numpy as np
import pytest
from pydicom import uid

from sdr_core.errors import InputError
from sdr_core.imaging.decoding import decode_stored_pixels
from sdr_core.imaging.loading import read_radiograph
from tests.imaging.films import build_dataset, encapsulate_frame, encode_dataset, generate_noise

ENCODERS = {
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k"),
    uid.JPEG2000: lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="jp2"),
}


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
@pytest.mark.parametrize(
    ("pixels", "bits"),
    [
        (generate_noise(), 12),
        (generate_noise().astype(np.int16) - 2048, 12),
        (generate_noise(upper_bound=256), 8),
        (generate_noise(48, 192, upper_bound=256).reshape(48, 64, 3), 8),
    ],
    ids=["unsigned", "signed", "8-bit", "colour"],
)
def test_lossless_compression_round_trips(syntax, pixels, bits):
    dataset = build_dataset(pixels, pixels.dtype, bits)
    dataset.compress(syntax)
    assert np.array_equal(decode_stored_pixels(dataset), pixels)


@pytest.mark.parametrize("syntax", ENCODERS)
def test_a_frame_may_come_in_fragments(syntax):
    film = read_radiograph(encapsulate_frame(ENCODERS[syntax](generate_noise()), syntax, fragments=3))
    assert np.array_equal(film.values, generate_noise() - generate_noise().min())


@pytest.mark.parametrize("syntax", ENCODERS)
def test_a_truncated_codestream_in_a_complete_file_is_refused(syntax):
    with pytest.raises(InputError, match="truncated"):
        read_radiograph(encapsulate_frame(ENCODERS[syntax](generate_noise())[:-500], syntax))


@pytest.mark.parametrize("syntax", ENCODERS)
def test_a_codestream_of_another_shape_is_refused(syntax):
    with pytest.raises(InputError, match="disagree"):
        read_radiograph(encapsulate_frame(ENCODERS[syntax](generate_noise(64, 48)), syntax))


@pytest.mark.parametrize("rows", [24, 480])
def test_rle_of_another_length_is_refused(rows):
    dataset = build_dataset(generate_noise(240, 64))
    dataset.compress(uid.RLELossless)
    dataset.Rows = rows
    with pytest.raises(InputError, match="damaged"):
        read_radiograph(encode_dataset(dataset))


def test_a_video_syntax_is_named():
    with pytest.raises(InputError, match="MPEG2"):
        read_radiograph(encapsulate_frame(b"\0\0", uid.MPEG2MPML))
