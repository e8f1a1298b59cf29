import logging
import subprocess
import sys
import traceback

import numpy as np
import pytest
from pydicom import uid
from pydicom.pixels import get_decoder

from sdr_core.errors import InputError
from sdr_core.imaging.loading import load_radiograph, read_header, read_radiograph, sample_film
from tests.imaging.films import dicom, encode_picture, generate_noise

CHESTS = {
    "chest_dx_1.dcm": (1024, 1024),
    "chest_dx_2.dcm": (1024, 1024),
    "chest_dx_3.dcm": (1024, 1024),
    "chest_jpeg_no_window.dcm": (1024, 1024),
    "chest_mono1_jpeg2000.dcm": (1955, 1841),
    "chest_mono1_jpeg_no_body_part.dcm": (2446, 2010),
    "chest_mono1_jpegls.dcm": (1955, 1841),
    "chest_mono1_no_file_meta": (440, 440),
}


@pytest.fixture
def directory(shared):
    return shared / "data/dicom"


@pytest.mark.parametrize(("name", "shape"), CHESTS.items())
def test_a_chest_opens_with_its_spine_whiter_than_its_lungs(directory, name, shape):
    film = load_radiograph(directory / name)
    grid = np.asarray(film.resize_to(10, 10), float)
    assert (film.display().shape, film.display().dtype) == (shape, np.uint8)
    assert grid[3:7, 4:6].mean() > grid[3:5, [2, 7]].mean() + 30


def test_the_sample_film_is_the_one_that_two_lossy_files_hold(directory):
    original = load_radiograph(sample_film()).display().astype(int)
    for name in ("chest_mono1_jpeg2000.dcm", "chest_mono1_jpegls.dcm"):
        assert np.abs(load_radiograph(directory / name).display() - original).mean() < 2


def test_a_header_with_no_body_part_or_view_gets_a_notice(directory):
    film = load_radiograph(directory / "chest_mono1_jpeg_no_body_part.dcm")
    assert film.notices == ("The header names no body part or view.",)


def test_two_lossless_syntaxes_give_the_same_pixels(directory):
    jpeg, rle = (load_radiograph(directory / name) for name in ("tibia_jpeg_lossless.dcm", "tibia_rle.dcm"))
    assert np.array_equal(jpeg.values, rle.values)


def test_12_bit_jpeg_opens_or_names_its_extra(directory):
    if "pylibjpeg" in get_decoder(uid.JPEGExtended12Bit).available_plugins:
        assert load_radiograph(directory / "tibia_jpeg_12bit.dcm").values.shape == (1760, 1760)
    else:
        with pytest.raises(InputError, match=r"\[jpeg12\]"):
            load_radiograph(directory / "tibia_jpeg_12bit.dcm")


def test_the_lut_patterns_show_the_same_chart(directory):
    modality, voi = (load_radiograph(directory / f"pattern_{name}_lut.dcm").display() for name in ("modality", "voi"))
    assert np.abs(modality.astype(int) - voi).max() <= 1
    assert load_radiograph(directory / "cr_modality_lut.dcm").display()[:100].max() == 0


@pytest.mark.parametrize(
    ("name", "kind"),
    [("ct", "CT"), ("ultrasound", "ultrasound"), ("structured_report", "report"), ("encapsulated_pdf", "PDF")],
)
def test_another_kind_of_dicom_is_named(directory, name, kind):
    with pytest.raises(InputError, match=f"{kind}.*not a radiograph"):
        load_radiograph(directory / f"{name}.dcm")


@pytest.mark.parametrize("name", [*CHESTS, "tibia_jpeg_lossless.dcm", "tibia_rle.dcm"])
@pytest.mark.parametrize("end", [140, 500, 50_000, -1000])
@pytest.mark.filterwarnings("ignore:End of file")
def test_a_truncated_dicom_is_refused_without_decoding(directory, name, end):
    with pytest.raises(InputError, match="truncated"):
        read_header((directory / name).read_bytes()[:end])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"Findings: clear lungs.", "not a DICOM, PNG or JPEG"),
        (bytes(10_000), "not a DICOM, PNG or JPEG"),
        (encode_picture(generate_noise())[:2000], "truncated"),
        (encode_picture(generate_noise(upper_bound=256), "JPEG")[:1000], "truncated"),
        (dicom(SOPClassUID=uid.RTPlanStorage), "RT Plan"),
        (dicom(SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="CT"), "CT image"),
    ],
    ids=["empty", "text", "zeros", "cut PNG", "cut JPEG", "plan", "captured CT"],
)
def test_a_refusal_is_one_sentence_without_the_files_name(tmp_path, data, cause):
    (tmp_path / "Secret.dcm").write_bytes(data)
    with pytest.raises(InputError, match=cause) as refusal:
        load_radiograph(tmp_path / "Secret.dcm")
    assert "Secret" not in str(refusal.value)
    assert str(refusal.value).index(".") == len(str(refusal.value)) - 1


@pytest.mark.parametrize(
    ("name", "cause"), [("", "directory"), ("missing", "not exist"), ("x" * 300, "cannot be read|not exist")]
)
def test_a_path_that_is_no_file_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        load_radiograph(tmp_path / name)


def test_the_header_is_read_in_its_character_set():
    names = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Prüfung^Änne", "PatientID": " 7 "}
    header = read_header(dicom(**names, ViewPosition="LL", ImagerPixelSpacing=[0.1, 0.2]))
    assert (header.patient_name, header.patient_id, header.accession) == ("Prüfung^Änne", "7", "")
    assert (header.is_lateral, header.pixel_spacing) == (True, (0.1, 0.2))


def test_header_values_reach_no_log_traceback_or_repr(caplog):
    caplog.set_level(logging.DEBUG)
    data = dicom(PatientName="Secret", StudyInstanceUID="1.2.34", NumberOfFrames="000001").replace(b"1.2.34", b"Secret")
    film = read_radiograph(data)
    with pytest.raises(InputError) as refusal:
        read_radiograph(data.replace(b"000001", film.header.study_uid.encode()))
    assert "Secret" not in caplog.text + repr(film) + "".join(traceback.format_exception(refusal.value))


@pytest.mark.filterwarnings("error")
def test_the_host_program_keeps_pydicom_validation_and_logging(caplog):
    data = dicom(StudyInstanceUID="1.2.34").replace(b"1.2.34", b"Secret")
    assert read_header(data).study_uid == "Secret"
    assert not caplog.records
    with pytest.raises(UserWarning, match="Invalid value for VR UI"):
        uid.UID("Secret")
    assert "Invalid value for VR UI" in caplog.text


def test_opening_a_film_prints_no_warning_and_imports_no_torch():
    data = dicom(SpecificCharacterSet="ISO_IR 100", PatientName="Secret").replace(b"ISO_IR 100", b"Secret 100")
    script = (
        "import sys; from sdr_core.imaging import loading, studies;"
        "loading.read_radiograph(sys.stdin.buffer.read()); print('torch' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], input=data, capture_output=True)
    assert (result.stdout.strip(), result.stderr) == (b"False", b"")
