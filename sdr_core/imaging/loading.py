"""Loading of a file or its bytes as a `Radiograph`. An unusable file raises `InputError`."""

from contextlib import AbstractContextManager
from importlib.metadata import distribution
from pathlib import Path

from sdr_core.errors import InputError
from sdr_core.imaging.decoding import decode_stored_pixels
from sdr_core.imaging.dicom import build_header, is_dicom, read_film_dataset
from sdr_core.imaging.greyscale import render_dicom
from sdr_core.imaging.parser_errors import convert_parser_errors
from sdr_core.imaging.pictures import is_picture, open_picture, read_picture
from sdr_core.imaging.radiograph import Header, Radiograph
from sdr_core.imaging.sizes import check_bytes


def load_radiograph(path: str | Path) -> Radiograph:
    """Open a DICOM, PNG or JPEG file. The format is detected from the content."""
    return read_radiograph(read_file(Path(path)))


def read_radiograph(data: bytes) -> Radiograph:
    with _validate_format(data):
        if is_dicom(data):
            dataset = read_film_dataset(data)
            return render_dicom(dataset, decode_stored_pixels(dataset))
        return read_picture(data)


def read_header(data: bytes) -> Header:
    """The header, after those checks of `read_radiograph` that need no decoding."""
    with _validate_format(data):
        if is_dicom(data):
            return build_header(read_film_dataset(data))
        open_picture(data)
        return Header()


def read_file(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError("The path is a directory, not a film.")
        if not path.is_file():
            raise InputError("The file does not exist.")
        check_bytes(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from None


def sample_film() -> Path:
    """A real chest film with lung masses, which the pydicom-data package installs."""
    return Path(str(distribution("pydicom-data").locate_file("data_store/data/RG1_UNCR.dcm")))


def _validate_format(data: bytes) -> AbstractContextManager[None]:
    if not data:
        raise InputError("The file is empty.")
    check_bytes(len(data))
    if not is_dicom(data) and not is_picture(data):
        raise InputError("The file is not a DICOM, PNG or JPEG image.")
    return convert_parser_errors(f"The {'DICOM' if is_dicom(data) else 'image'} file is damaged or truncated.")
