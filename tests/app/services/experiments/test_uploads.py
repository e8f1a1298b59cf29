import io
import zipfile

import pytest

from sdr_app.services.experiments.uploads import open_uploaded_drafts, open_uploaded_manifest
from sdr_core.errors import InputError
from tests.app.services.experiments.samples import write_inputs


def build_zip(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def test_an_uploaded_manifest_can_name_only_the_films_in_its_zip(tmp_path):
    write_inputs(tmp_path, 1)
    data = build_zip({"studies.csv": f"study_id,frontal\n1,{tmp_path / 'zqid1-f.png'}"})
    with pytest.raises(InputError, match="row 2: there is no frontal film"), open_uploaded_manifest(data):
        pass


@pytest.mark.parametrize(
    ("data", "message"), [(b"study_id,frontal", "not a zip"), (build_zip({"a.csv": "", "b.csv": ""}), "got 2")]
)
def test_an_upload_without_exactly_one_manifest_is_refused(data, message):
    with pytest.raises(InputError, match=message), open_uploaded_manifest(data):
        pass


def test_uploaded_files_keep_their_names_and_leave_no_copy():
    with open_uploaded_drafts([("set/a.csv", b"1"), ("a.csv", b"2")]) as paths:
        assert [(path.name, path.read_bytes()) for path in paths] == [("a.csv", b"1"), ("a.csv", b"2")]
    assert not paths[0].parents[1].exists()
