from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from sklearn.datasets import load_sample_image

from benchmarks.gate import HALVES, crop_half, opacify_hemithorax
from sdr_core.datasets.manifest import read_manifest
from sdr_core.errors import InputError
from sdr_core.imaging import gate
from sdr_core.imaging.gate import is_frontal_chest, objection
from sdr_core.imaging.loading import load_radiograph, read_radiograph, sample_film
from sdr_core.imaging.radiograph import Header, Radiograph
from sdr_core.imaging.studies import group_studies
from tests.imaging.films import create_code_item, dicom, encode_picture, generate_noise


@pytest.fixture(scope="module")
def chest():
    return np.asarray(load_radiograph(sample_film()).resize_to_fit(400))


@pytest.fixture(scope="module")
def val(shared):
    return read_manifest(shared / "data/openi/studies.csv", "val")


def get_png_objection(pixels):
    return objection(read_radiograph(encode_picture(np.ascontiguousarray(pixels, np.uint8))))


def test_every_shared_chest_film_passes_unless_it_is_stored_mirrored(shared):
    # This file has the cardiac apex and the gastric bubble on the left of the image.
    mirrored_path = shared / "data/dicom/chest_mono1_jpeg_no_body_part.dcm"
    paths = {*(shared / "data/dicom").glob("chest_*"), sample_film()} - {mirrored_path}
    assert [objection(load_radiograph(path)) for path in paths] == [None] * 8
    mirrored = load_radiograph(mirrored_path)
    assert "mirrored" in objection(mirrored)
    assert objection(Radiograph.from_array(np.fliplr(mirrored.display()))) is None


def test_at_most_one_in_a_hundred_unseen_frontals_is_refused(val):
    assert sum(objection(load_radiograph(study.frontal)) is not None for study in val) <= len(val) / 100


@pytest.mark.parametrize(
    "transform",
    [
        lambda film: film // 4,
        lambda film: np.pad(film, 60),
        lambda film: np.pad(film, 40, constant_values=255),
    ],
    ids=["dim", "black border", "white border"],
)
def test_a_chest_passes_however_it_was_exported(chest, transform):
    assert get_png_objection(transform(chest)) is None


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (np.invert, "inverted"),
        (np.rot90, "sideways"),
        (np.transpose, "sideways"),
        (np.flipud, "upside down"),
        (np.zeros_like, "blank"),
    ],
)
def test_a_transformed_chest_is_refused_with_its_cause(chest, transform, cause):
    assert cause in get_png_objection(transform(chest))


@pytest.fixture(scope="module")
def unseen_films(shared, val):
    """100 films of each hospital, large enough that a half passes the size check."""
    nih = read_manifest(shared / "data/nih/labels.csv", "val")
    return [load_radiograph(study.frontal).resize_to(288, 288) for study in (*val[:100], *nih[:100])]


def get_objections(images):
    return [objection(Radiograph.from_array(np.asarray(image))) or "" for image in images]


@pytest.mark.parametrize("half", HALVES)
def test_half_chests_are_refused(unseen_films, half):
    reasons = get_objections(crop_half(image, half) for image in unseen_films[::3])
    assert np.mean(["chest film" in reason for reason in reasons]) >= 0.95


def test_mirrored_films_are_refused_and_dextrocardia_is_named(unseen_films):
    reasons = get_objections(map(ImageOps.mirror, unseen_films))
    assert np.mean(["mirrored" in reason and "dextrocardia" in reason for reason in reasons]) >= 0.95


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_opaque_hemithorax_is_not_refused(unseen_films, side):
    passing = [image for image, reason in zip(unseen_films, get_objections(unseen_films), strict=True) if not reason]
    reasons = get_objections(opacify_hemithorax(image, side) for image in passing)
    assert np.mean([bool(reason) for reason in reasons]) <= 0.01


@pytest.mark.parametrize("size", [(64, 64), (127, 127), (127, 400), (400, 127)])
def test_a_thumbnail_is_refused(chest, size):
    assert "128 pixels" in get_png_objection(Image.fromarray(chest).resize(size))


def test_a_film_of_the_minimum_size_passes(chest):
    assert get_png_objection(Image.fromarray(chest).resize((128, 128))) is None


def test_a_refused_chest_is_still_a_frontal_chest(chest):
    images = (np.fliplr(chest), chest[:200], np.rot90(chest), np.zeros_like(chest))
    assert [is_frontal_chest(Radiograph.from_array(image)) for image in images] == [True, True, False, False]


def test_the_network_runs_once_for_a_film(chest, monkeypatch):
    classify = Mock(wraps=gate.classify_thumbnail)
    monkeypatch.setattr(gate, "classify_thumbnail", classify)
    film = Radiograph.from_array(chest)
    assert (objection(film), objection(film), classify.call_count) == (None, None, 1)


def test_other_images_are_refused_from_their_pixels(shared):
    page = Image.new("L", (600, 400), 255)
    ImageDraw.Draw(page).text((20, 20), "The lungs are clear. No effusion.\n" * 20, font_size=20)
    limb = load_radiograph(shared / "data/dicom/tibia_rle.dcm").display()
    for pixels in (generate_noise(256, 256, upper_bound=256), load_sample_image("china.jpg"), page, limb):
        assert "a chest film" in get_png_objection(pixels)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (Header(body_part="EXTREMITY"), "not a chest"),
        (Header(body_part="left knee"), "not a chest"),
        (Header(modality="MG"), "not a chest"),
        (Header(view="LL"), "lateral"),
        (Header(view="LEFT LATERAL"), "lateral"),
    ],
)
def test_the_header_can_object(chest, header, cause):
    assert cause in objection(replace(Radiograph.from_array(chest), header=header))


@pytest.mark.parametrize("part", ["PORTABLE CHEST", "CHESTABDOMEN", "TORACE", "UNKNOWN"])
def test_an_unfamiliar_body_part_is_left_to_the_pixels(chest, part):
    assert objection(replace(Radiograph.from_array(chest), header=Header(body_part=part))) is None


LEFT_DECUBITUS = create_code_item("102536004", "Linksseitenlage")


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ({"PresentationIntentType": "FOR PROCESSING"}, "FOR PROCESSING"),
        ({"SOPClassUID": "1.2.840.10008.5.1.4.1.1.1.1.1"}, "FOR PROCESSING"),
        *(({"PatientAge": age}, "child") for age in ("003M", "090D", "012W", "017Y", "5", "000D")),
        ({"PatientBirthDate": "20240101", "StudyDate": "20240401"}, "child"),
        ({"PatientBirthDate": "20060402", "ContentDate": "20240401"}, "child"),
        *(({"ViewPosition": view}, "decubitus") for view in ("LLD", "RLD", "AP LLD", "LAT_DECUB")),
        *(({"ViewPosition": view}, "oblique") for view in ("RLO", "LLO", "LAO", "RPO", "AP OBLIQUE")),
        ({"ViewPosition": "AP", "SeriesDescription": "Chest decubitus left"}, "decubitus"),
        ({"ViewCodeSequence": [create_code_item("R-10236", "seitlich")]}, "lateral"),
        ({"ViewCodeSequence": [create_code_item("L1", "left lateral")]}, "lateral"),
        ({"ViewPosition": "PA", "ViewCodeSequence": [create_code_item("399356000", "")]}, "oblique"),
        (
            {"ViewCodeSequence": [create_code_item("399348003", "", ViewModifierCodeSequence=[LEFT_DECUBITUS])]},
            "decubitus",
        ),
        (
            {
                "PatientOrientationCodeSequence": [
                    create_code_item("102538003", "", PatientOrientationModifierCodeSequence=[LEFT_DECUBITUS])
                ]
            },
            "decubitus",
        ),
        *(({"PatientOrientation": value}, "mirrored") for value in (["R", "F"], ["R", "FP"], ["RA", "FL"])),
    ],
)
def test_an_unsupported_acquisition_is_refused_from_its_header(chest, elements, cause):
    assert cause in (objection(read_radiograph(dicom(chest, np.uint8, **elements))) or "")


@pytest.mark.parametrize(
    "elements",
    [
        {"PresentationIntentType": "FOR PRESENTATION"},
        {"PatientAge": "018Y"},
        {"PatientAge": "000Y", "PatientBirthDate": "19600101", "StudyDate": "20240401"},
        {"PatientBirthDate": "20060401", "StudyDate": "20240401"},
        {"PatientBirthDate": "19000101", "StudyDate": "19000101"},
        {"PatientBirthDate": "19600101", "StudyDate": "19500101"},
        {"ViewPosition": "PA", "SeriesDescription": "Chest PA and obliques"},
        {"SeriesDescription": "Thorax decubitus dorsal"},
        {"ViewCodeSequence": [create_code_item("R-10214", "postero-anterior")]},
        {"PatientOrientation": ["LP", "FR"]},
    ],
)
def test_a_supported_acquisition_passes(chest, elements):
    assert objection(read_radiograph(dicom(chest, np.uint8, **elements))) is None


@pytest.mark.parametrize("age", ["040Y", "003M"], ids=["one passes", "both refused"])
def test_the_presentation_image_is_chosen_over_the_raw_one(tmp_path, chest, age):
    elements = {"StudyInstanceUID": "1.1", "PatientAge": age}
    raw = dicom(chest, np.uint8, PresentationIntentType="FOR PROCESSING", ViewPosition="PA", **elements)
    presentation = dicom(chest, np.uint8, PresentationIntentType="FOR PRESENTATION", **elements)
    study = write_study(tmp_path, raw, presentation)
    selected, _ = study.open_frontal()
    assert selected.read() == presentation
    assert study.find_other_frontals(selected) == []


def write_study(directory, *films):
    for name, data in enumerate(films):
        (directory / str(name)).write_bytes(data)
    (study,) = group_studies([directory])
    return study


@pytest.mark.parametrize("views", [("", ""), ("LL", "PA"), ("PA", "")])
def test_the_frontal_is_chosen_by_header_and_pixels(tmp_path, val, views):
    pair = [load_radiograph(path).display() for path in (val[0].lateral, val[0].frontal)]
    films = [
        dicom(pixels, np.uint8, StudyInstanceUID="1.1", ViewPosition=view)
        for pixels, view in zip(pair, views, strict=True)
    ]
    assert write_study(tmp_path, *films).open_frontal()[0].read() == films[1]
    assert "lateral" in get_png_objection(pair[0])


def test_a_damaged_frontal_is_reported_rather_than_its_lateral(tmp_path):
    study = write_study(
        tmp_path, dicom(StudyInstanceUID="1.1", ViewPosition="LL"), dicom(StudyInstanceUID="1.1", Rows=9)
    )
    with pytest.raises(InputError, match="damaged"):
        study.open_frontal()
