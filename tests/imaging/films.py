"""Small films built in memory."""

import io

import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate

from sdr_core.imaging.loading import read_radiograph


def build_dataset(pixels=((0, 100, 200, 300),), dtype=np.uint16, bits=None, **elements):
    pixels = np.array(pixels, dtype)
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    interpretation = "RGB" if pixels.ndim == 3 else "MONOCHROME2"
    dataset.set_pixel_data(pixels, interpretation, 8 * pixels.itemsize)
    if bits:
        dataset.BitsStored, dataset.HighBit = bits, bits - 1
    dataset.update(elements)
    return dataset


def encode_dataset(dataset):
    file = io.BytesIO()
    dataset.file_meta.MediaStorageSOPInstanceUID = uid.generate_uid()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def dicom(*arguments, **elements):
    return encode_dataset(build_dataset(*arguments, **elements))


def create_code_item(value, meaning, **elements):
    item = Dataset()
    item.update({"CodeValue": value, "CodeMeaning": meaning, **elements})
    return item


def encapsulate_frame(frame, syntax, fragments=1):
    dataset = build_dataset(generate_noise())
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([bytes(frame)], fragments)
    return encode_dataset(dataset)


def encode_picture(pixels, kind="PNG", **options):
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, kind, **options)
    return file.getvalue()


def render_pixels(data):
    return read_radiograph(data).display().tolist()


def generate_noise(rows=48, columns=64, upper_bound=4096):
    return (
        np.random.default_rng(0)
        .integers(upper_bound, size=(rows, columns))
        .astype(np.uint16 if upper_bound > 256 else np.uint8)
    )
