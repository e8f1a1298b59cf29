"""Nonconformant and legacy encodings must display like the conformant one."""

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate

from sdr_core.errors import InputError
from sdr_core.imaging.loading import load_radiograph, read_header, read_radiograph
from tests.imaging.films import build_dataset, dicom, encode_dataset, generate_noise, render_pixels

RISING = [[0, 85, 170, 255]]
QUIRKS = (
    "comma_in_pixel_spacing",
    "comma_in_rescale_slope",
    "comma_in_window_center",
    "no_samples_per_pixel",
    "rgb_without_planar_configuration",
    "seven_bits_at_high_bit_7",
    "twelve_bits_at_high_bit_15",
    "voi_lut_of_packed_bytes",
    "voi_lut_sequence_with_empty_item",
)


def create_lut_item(descriptor, data):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", descriptor)
    item.add_new("LUTData", "OW" if isinstance(data, bytes) else "US", data)
    return item


def encode_with_strings(dataset, **decimal_strings):
    """pydicom does not write an invalid DS, so each value is written as LO and its VR is patched."""
    for keyword, text in decimal_strings.items():
        dataset.add_new(keyword, "LO", text)
    return encode_dataset(dataset).replace(b"LO", b"DS")


@pytest.mark.parametrize("name", QUIRKS)
def test_a_vendor_file_displays_as_expected(shared, name):
    directory = shared / "data/dicom_quirks"
    film = load_radiograph(directory / f"{name}.dcm")
    expected = np.asarray(Image.open(directory / "expected.png"), float)
    assert np.abs(film.display() - expected)[20:].mean() <= 2
    assert film.header.pixel_spacing == ((0.143, 0.143) if "spacing" in name else None)


@pytest.mark.parametrize(
    "strings",
    [
        {"WindowCenter": "150,5\\10,0", "WindowWidth": "101,0\\5"},
        {"WindowCenter": "150.5,10.0", "WindowWidth": "101.0,5.0"},
        {"RescaleSlope": "0,5", "RescaleIntercept": "-1,0E1", "WindowCenter": "65,5", "WindowWidth": "51"},
        {"RescaleSlope": "2", "WindowCenter": "300.5", "WindowWidth": "201"},
        {"RescaleIntercept": "100", "RescaleSlope": "", "WindowCenter": "250.5", "WindowWidth": "101"},
        {"WindowCenter": "150,5", "WindowWidth": "10,5", "RescaleSlope": "1,0"},
    ],
)
def test_decimal_commas_and_a_partial_rescale_are_read(strings):
    assert render_pixels(encode_with_strings(build_dataset(), **strings)) == [[0, 0, 255, 255]]


def test_a_sigmoid_window_may_have_decimal_commas():
    data = encode_with_strings(build_dataset(VOILUTFunction="SIGMOID"), WindowCenter="150,5", WindowWidth="200,5")
    assert render_pixels(data) == render_pixels(dicom(VOILUTFunction="SIGMOID", WindowCenter=150.5, WindowWidth=200.5))


@pytest.mark.parametrize(
    "strings", [{"PixelSpacing": "0,2"}, {"PixelSpacing": "0\\0", "ImagerPixelSpacing": "0.2\\0.2"}]
)
def test_the_first_usable_pixel_spacing_is_read(strings):
    assert read_header(encode_with_strings(build_dataset(), **strings)).pixel_spacing == (0.2, 0.2)


@pytest.mark.parametrize("empty", [False, True], ids=["absent", "empty"])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless], ids=["native", "RLE"])
@pytest.mark.parametrize(
    "keyword", ["SamplesPerPixel", "PhotometricInterpretation", "BitsAllocated", "BitsStored", "PixelRepresentation"]
)
def test_a_missing_pixel_attribute_is_inferred(keyword, syntax, empty):
    dataset = build_dataset()
    if syntax.is_compressed:
        dataset.compress(syntax)
    if empty:
        dataset[keyword].clear()
    else:
        del dataset[keyword]
    assert render_pixels(encode_dataset(dataset)) == RISING


@pytest.mark.parametrize("axis", [0, 2], ids=["planar", "interleaved"])
def test_a_missing_planar_configuration_is_inferred(axis):
    grey = generate_noise(upper_bound=256)
    dataset = build_dataset(np.stack([grey] * 3, 2), np.uint8)
    dataset.PixelData = np.stack([grey] * 3, axis).tobytes()
    del dataset.PlanarConfiguration, dataset.SamplesPerPixel
    assert render_pixels(encode_dataset(dataset)) == grey.tolist()


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless])
@pytest.mark.parametrize(("bits_stored", "high_bit", "signed"), [(12, 15, 0), (12, 15, 1), (10, 13, 0), (14, 14, 1)])
@pytest.mark.parametrize("aligned_to_high_bit", [True, False])
def test_samples_are_read_below_high_bit(syntax, bits_stored, high_bit, signed, aligned_to_high_bit):
    values = generate_noise(upper_bound=2**bits_stored).astype(np.int16) - signed * 2 ** (bits_stored - 1)
    stored = values << (high_bit + 1 - bits_stored) * aligned_to_high_bit
    dataset = build_dataset(stored, np.int16 if signed else np.uint16)
    if syntax.is_compressed:
        dataset.compress(syntax)
    dataset.BitsStored, dataset.HighBit = bits_stored, high_bit
    assert np.array_equal(read_radiograph(encode_dataset(dataset)).values, values - values.min())


def test_a_codestream_of_bits_stored_precision_is_not_shifted():
    dataset = build_dataset(generate_noise(), BitsStored=12, HighBit=15)
    dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    dataset.PixelData = encapsulate(
        [bytes(imagecodecs.jpeg8_encode(generate_noise(), lossless=True, bitspersample=12))]
    )
    assert np.array_equal(read_radiograph(encode_dataset(dataset)).values, generate_noise() - generate_noise().min())


def test_fewer_than_8_bits_with_no_window_span_black_to_white():
    assert render_pixels(dicom([[0, 21, 42, 63]], np.uint8, bits=6)) == RISING


@pytest.mark.parametrize("keyword", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize("data", [bytes([255, 170, 85, 0]), [0xAAFF, 0x0055]], ids=["OW", "US"])
def test_8_bit_lut_entries_may_be_packed(keyword, data):
    assert render_pixels(dicom([[0, 1, 2, 3]], **{keyword: [create_lut_item([4, 0, 8], data)]})) == [RISING[0][::-1]]


@pytest.mark.parametrize("keyword", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize("item", [Dataset(), create_lut_item([4, 0, 16], b"")], ids=["no elements", "no data"])
def test_an_empty_lut_item_is_skipped(keyword, item):
    assert render_pixels(dicom(WindowCenter=150.5, WindowWidth=101, **{keyword: [item]})) == [[0, 0, 255, 255]]


def test_a_negative_first_lut_input_may_be_written_as_unsigned():
    item = create_lut_item([4, 2**16 - 2, 16], [0, 100, 200, 300])
    assert render_pixels(dicom([[-2, -1, 0, 1]], np.int16, ModalityLUTSequence=[item])) == RISING


def test_a_truncated_voi_lut_is_skipped_and_a_truncated_modality_lut_is_refused():
    item = create_lut_item([400, 0, 16], [9, 5, 0])
    assert render_pixels(dicom(VOILUTSequence=[item])) == RISING
    with pytest.raises(InputError, match="damaged"):
        read_radiograph(dicom(ModalityLUTSequence=[item]))
