"""Oversized and damaged files, opened in a subprocess with a memory limit so that a crash shows as a failure."""

import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import imagecodecs
import pytest
from pydicom import uid

from sdr_core import limits
from tests.imaging.films import build_dataset, dicom, encapsulate_frame, encode_dataset, encode_picture, generate_noise

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")


def run_with_limits(*arguments, seconds=120):
    command = [sys.executable, "-m", "tests.imaging.limited_process", *map(str, arguments)]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    root = Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, timeout=seconds)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout[-200:]
    return [json.loads(line) for line in result.stdout.splitlines()]


def build_png_bomb():
    data = bytearray(encode_picture(generate_noise()))
    data[16:24] = struct.pack(">2I", 40_000, 40_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return data


def build_deflate_bomb():
    dataset = build_dataset()
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    data = encode_dataset(dataset)
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    mebibyte = deflater.compress(bytes(2**20)) + deflater.flush(zlib.Z_FULL_FLUSH)
    return data[: 144 + int.from_bytes(data[140:144], "little")] + mebibyte * 4096


def build_sequence_bomb():
    sequence = struct.pack("<2H2sHI", 0x7FE1, 0x0100, b"SQ", 0, 0xFFFFFFFF)
    return dicom() + sequence + struct.pack("<2HI", 0xFFFE, 0xE000, 0) * 4_000_000


def test_a_file_past_a_limit_is_refused_before_memory_is_allocated(tmp_path):
    jpeg = bytes(imagecodecs.jpeg8_encode(generate_noise(upper_bound=256))).replace(
        struct.pack(">2H", 48, 64), b"\xf0\0\xf0\0"
    )
    j2k = bytes(imagecodecs.jpeg2k_encode(generate_noise())).replace(struct.pack(">2I", 64, 48), b"\0\0\xf0\0" * 2)
    runs = struct.pack("<16I", 2, 64, 64 + 2**25, *[0] * 13) + b"\x81\0" * (2**24 + 1)
    bombs = {
        "png": (build_png_bomb(), "64,000,000 pixels"),
        "jpeg": (jpeg, "64,000,000 pixels"),
        "header": (dicom(Rows=60_000, Columns=60_000), "64,000,000 pixels"),
        "frames": (dicom(NumberOfFrames=1_000_000), "1,000,000 frames"),
        "unstated frames": (dicom(generate_noise(), Rows=12), "4 frames"),
        "jpeg codestream": (encapsulate_frame(jpeg, uid.JPEGBaseline8Bit), "disagree"),
        "j2k codestream": (encapsulate_frame(j2k, uid.JPEG2000), "disagree"),
        "rle": (encapsulate_frame(runs, uid.RLELossless), "damaged"),
        "deflated": (build_deflate_bomb(), "256 MiB"),
        "elements": (build_sequence_bomb(), "50,000 elements"),
        "large": (dicom(), "256 MiB"),
        "zip": (b"", "256 MiB"),
    }
    for name, (data, _) in bombs.items():
        (tmp_path / name).write_bytes(data)
    os.truncate(tmp_path / "large", 16 * limits.FILE_BYTES)
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("film", dicom())
        archive.getinfo("film").file_size = 4 * limits.FILE_BYTES

    outcomes = run_with_limits("open", *(tmp_path / name for name in bombs))

    for (name, (_, cause)), outcome in zip(bombs.items(), outcomes, strict=True):
        assert cause in outcome, name


def test_every_mutation_gives_an_image_or_a_refusal(shared):
    count = int(os.environ.get("SDR_MUTATIONS", 150))
    outcomes = run_with_limits("mutate", shared / "data/dicom", count, seconds=10 * count)
    assert len(outcomes) == count
    assert count / 10 < outcomes.count("image") < count * 9 / 10
    assert not any("memory" in outcome for outcome in outcomes)
