import io
import zipfile

import pytest

from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.imaging.sources import RejectedFile, list_uploaded_files
from sdr_core.imaging.studies import group_studies
from tests.imaging.films import dicom, encode_picture, generate_noise


def build_zip(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def group_files(tmp_path, monkeypatch):
    """Write the files, and give each study's sources, or a refused file's error."""
    monkeypatch.chdir(tmp_path)

    def group(files, paths=None):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        studies = group_studies(paths or files)
        return [one.error if isinstance(one, RejectedFile) else [film.source for film in one.films] for one in studies]

    return group


def encode_film(study="1.1", patient="A", **elements):
    return dicom(StudyInstanceUID=study, PatientID=patient, **elements)


def test_headers_group_files_in_the_order_given(group_files):
    png = encode_picture(generate_noise())
    files = {"z": encode_film(), "p.png": png, "y": encode_film("1.2"), "x": encode_film(), "q.png": png}
    assert group_files(files) == [["z", "x"], ["p.png"], ["y"], ["q.png"]]


@pytest.mark.parametrize("other", [{"patient": "B"}, {"PatientName": "Other"}, {"IssuerOfPatientID": "Elsewhere"}])
def test_two_patients_never_share_a_study(group_files, other):
    assert group_files({"a": encode_film(SOPInstanceUID="1.5"), "b": encode_film(SOPInstanceUID="1.5", **other)}) == [
        ["a"],
        ["b"],
    ]


def test_films_with_no_study_uid_stay_apart(group_files):
    assert group_files({"a": encode_film(""), "b": encode_film(""), "c": dicom(), "d": dicom()}) == [
        ["a"],
        ["b"],
        ["c"],
        ["d"],
    ]


def test_a_copy_counts_once_but_another_film_with_its_uid_is_kept(group_files):
    same = {"SOPInstanceUID": "1.5"}
    assert group_files(
        {"a": encode_film(**same), "copy": encode_film(**same), "b": encode_film(pixels=generate_noise(), **same)}
    ) == [["a", "b"]]


def test_a_refused_file_keeps_its_index_and_the_others_are_read(group_files):
    whole = encode_film(pixels=generate_noise())
    first, cut, missing, last = group_files(
        {"a": whole, "cut": whole[:-100], "b": encode_film("1.2")}, ["a", "cut", "no", "b"]
    )
    assert (first, last) == (["a"], ["b"])
    assert "truncated" in cut
    assert "does not exist" in missing


def test_directories_and_zips_are_searched_and_metadata_files_are_skipped(group_files):
    junk = dict.fromkeys(["DICOMDIR", ".DS_Store", "__MACOSX/._pa", "Thumbs.db"], b"junk")
    files = {"in/deep/lateral": encode_film(), "in/export.zip": build_zip({"s/": b"", "s/pa": encode_film(), **junk})}
    files |= {f"in/{name}": content for name, content in junk.items()}
    assert group_files(files, ["in"]) == [["in/deep/lateral", "in/export.zip/s/pa"]]


def test_a_zips_entry_is_read_in_place_whatever_its_name(tmp_path):
    content = encode_film()
    (tmp_path / "a.zip").write_bytes(build_zip({"../outside": content}))
    (study,) = group_studies([tmp_path / "a.zip"])
    assert study.films[0].read() == content
    assert not (tmp_path.parent / "outside").exists()


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (build_zip({}), "no files"),
        (build_zip({"a": encode_film()})[:-30], "damaged"),
        (build_zip({"a": encode_film()}, zipfile.ZIP_STORED).replace(b"DICM", b"dicm"), "damaged"),
        (build_zip({"a": encode_film()}, zipfile.ZIP_BZIP2), "other than Deflate"),
        (build_zip(dict.fromkeys(map(str, range(limits.ZIP_ENTRIES + 1)), b"")), "limit of 2,000 files"),
        (build_zip({f"{index:060000}/": b"" for index in range(100)}), "limit of 2,000 files"),
    ],
    ids=["empty", "cut", "checksum", "bzip2", "entries", "directory"],
)
def test_an_unusable_zip_is_refused(group_files, archive, cause):
    (error,) = group_files({"a.zip": archive})
    assert cause in error


def test_a_zip_that_expands_too_far_is_refused_unread(group_files, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_EXPANDED_BYTES", 1000)
    (error,) = group_files({"a.zip": build_zip({"a": bytes(600), "b": bytes(600)})})
    assert "expands to more than" in error


def test_an_upload_is_a_film_a_zip_or_ignored():
    content = encode_film()
    uploads = {"a": content, "b.zip": build_zip({"c": content}), "DICOMDIR": content}
    files = [file for name, data in uploads.items() for file in list_uploaded_files(name, io.BytesIO(data))]
    assert [(file.source, file.read()) for file in files] == [("a", content), ("b.zip/c", content)]


def test_an_upload_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        list_uploaded_files("a", io.BytesIO(bytes(11)))[0].read()
