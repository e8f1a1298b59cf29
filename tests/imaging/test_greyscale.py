import io

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.pixels import apply_modality_lut, apply_windowing

from sdr_core.imaging.loading import read_radiograph
from tests.imaging.films import build_dataset, dicom, encode_dataset, render_pixels

RISING, FALLING = [[0, 85, 170, 255]], [[255, 170, 85, 0]]


def build_lut_sequence(first, entries, depth=16):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries), first, depth])
    item.add_new("LUTData", "OW", np.array(entries, "<u2").tobytes())
    return [item]


@pytest.mark.parametrize(
    ("interpretation", "shape", "expected"),
    [
        ("MONOCHROME2", "IDENTITY", RISING),
        ("MONOCHROME2", "INVERSE", FALLING),
        ("MONOCHROME1", "", FALLING),
        ("MONOCHROME1", "IDENTITY", FALLING),
        ("MONOCHROME1", "INVERSE", FALLING),
    ],
)
def test_a_film_is_inverted_at_most_once(interpretation, shape, expected):
    assert render_pixels(dicom(PhotometricInterpretation=interpretation, PresentationLUTShape=shape)) == expected


def test_the_first_of_several_windows_is_used():
    assert render_pixels(dicom(WindowCenter=[150.5, 10], WindowWidth=[101, 20])) == [[0, 0, 255, 255]]


def test_values_keep_what_the_window_hides():
    film = read_radiograph(dicom([[0, 1, 2, 4000, 4001]], WindowCenter=100, WindowWidth=50))
    assert film.display().tolist() == [[0, 0, 0, 255, 255]]
    assert film.values.tolist() == [[0, 1, 2, 4000, 4001]]


@pytest.mark.parametrize(("centre", "width"), [(150, 0), (150, -5), (150, None), (None, None), (9000, 10)])
def test_an_unusable_window_falls_back_to_the_films_range(centre, width):
    assert render_pixels(dicom(WindowCenter=centre, WindowWidth=width)) == RISING


@pytest.mark.filterwarnings("ignore:overflow")
@given(
    pixels=st.lists(st.integers(-2048, 2047), min_size=2, max_size=8),
    slope=st.sampled_from([1, 0.25, 3, -1]),
    intercept=st.integers(-1024, 1024),
    width=st.integers(2, 5000),
    function=st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]),
    inverted=st.booleans(),
)
def test_display_agrees_with_pydicom_and_with_the_viewers_formula(pixels, slope, intercept, width, function, inverted):
    dataset = build_dataset([pixels], np.int16, 12, RescaleSlope=slope, RescaleIntercept=intercept, WindowWidth=width)
    dataset.update({"WindowCenter": pixels[0] * slope + intercept + 0.25, "VOILUTFunction": function})
    dataset.PhotometricInterpretation = "MONOCHROME1" if inverted else "MONOCHROME2"
    black, white = apply_windowing(np.array([-np.inf, np.inf]), dataset)
    share = (apply_windowing(apply_modality_lut(np.array([pixels]), dataset), dataset) - black) / (white - black)

    film = read_radiograph(encode_dataset(dataset))

    assert np.abs(film.display() - 255 * (1 - share if inverted else share)).max() < 0.51
    assert np.array_equal(film.display(), np.interp(film.values, film.window, (0, 255)).round())


def test_a_voi_lut_takes_precedence_over_a_window():
    data = dicom(
        [[9, 10, 11, 12, 99]], VOILUTSequence=build_lut_sequence(10, [0, 819, 4095], 12), WindowCenter=5, WindowWidth=10
    )
    assert render_pixels(data) == [[0, 0, 51, 255, 255]]


def test_an_8_bit_voi_lut_may_have_more_than_256_entries():
    assert render_pixels(dicom([[0, 400, 1020]], VOILUTSequence=build_lut_sequence(0, np.arange(1024) // 4, 8))) == [
        [0, 100, 255]
    ]


def test_a_modality_lut_comes_before_the_window():
    table = build_lut_sequence(1, [4000, 1000, 1200, 0], 12)
    data = dicom([[1, 2, 3, 4]], ModalityLUTSequence=table, WindowCenter=1500.5, WindowWidth=1001)
    assert render_pixels(data) == [[255, 0, 51, 0]]


def test_signed_pixels_keep_their_order():
    assert render_pixels(dicom([[-30000, -10000, 10000, 30000]], np.int16)) == RISING


@pytest.mark.parametrize(("pixels", "signed"), [([0xF000, 0x1064, 0x80C8, 300], 0), ([0xF9C, 0x1000, 100, 200], 1)])
def test_unused_high_bits_are_ignored(pixels, signed):
    assert render_pixels(dicom([pixels], bits=12, PixelRepresentation=signed)) == RISING


@pytest.mark.parametrize(("interpretation", "expected"), [("MONOCHROME2", RISING), ("MONOCHROME1", FALLING)])
@pytest.mark.parametrize(("vr", "padding"), [("SS", -2000), ("US", 63536)])
def test_padding_is_black_and_does_not_reduce_contrast(interpretation, expected, vr, padding):
    dataset = build_dataset([[-2000, 0, 100, 200, 300]], np.int16, PhotometricInterpretation=interpretation)
    dataset.add_new("PixelPaddingValue", vr, padding)
    assert render_pixels(encode_dataset(dataset)) == [[0, *expected[0]]]


def test_padding_may_be_a_range():
    data = dicom([[4000, 4095, 0, 100, 200, 300]], PixelPaddingValue=4095, PixelPaddingRangeLimit=4000)
    assert render_pixels(data) == [[0, 0, *RISING[0]]]


def test_a_burnt_in_marker_does_not_reduce_contrast():
    pixels = np.tile([0, 100, 200, 300], (100, 1))
    pixels[0, 0] = 65535
    assert render_pixels(dicom(pixels))[-1] == RISING[0]


def test_a_constant_film_opens():
    assert render_pixels(dicom([[7, 7]], PixelPaddingValue=7)) == [[0, 0]]


def test_8_bits_with_no_window_show_as_stored():
    assert render_pixels(dicom([[10, 20]], np.uint8)) == [[10, 20]]


def test_a_colour_capture_shows_its_luminance():
    assert render_pixels(dicom([[[10, 10, 10], [200, 200, 200]]], np.uint8)) == [[10, 200]]


def test_a_film_is_never_mirrored_whatever_its_orientation():
    film = read_radiograph(dicom(PatientOrientation=["R", "F"], FieldOfViewHorizontalFlip="YES"))
    assert film.display().tolist() == RISING
    assert "side marker" in film.notices[-1]


@pytest.mark.parametrize(("implicit", "little_endian"), [(True, True), (False, True), (False, False)])
def test_a_bare_dataset_opens_with_no_preamble_or_meta(implicit, little_endian):
    dataset, file = build_dataset(), io.BytesIO()
    del dataset.file_meta
    if not little_endian:
        dataset.PixelData = np.frombuffer(dataset.PixelData, "<u2").byteswap().tobytes()
    pydicom.dcmwrite(file, dataset, implicit_vr=implicit, little_endian=little_endian)
    assert render_pixels(file.getvalue()) == RISING


@pytest.mark.parametrize("start", [0, 128, 132])
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_the_preamble_is_optional(syntax, start):
    dataset = build_dataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    assert render_pixels(encode_dataset(dataset)[start:]) == RISING
