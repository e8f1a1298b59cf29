"""Size limits of a film, checked before memory is allocated for it."""

from sdr_core import limits
from sdr_core.errors import InputError

TOO_MANY_PIXELS = f"The image is larger than the limit of {limits.FILM_PIXELS:,} pixels."


def check_bytes(byte_count: int) -> None:
    if byte_count > limits.FILE_BYTES:
        raise InputError(f"The file is larger than the limit of {limits.FILE_BYTES // 2**20} MiB.")


def check_pixels(pixel_count: int) -> None:
    if pixel_count > limits.FILM_PIXELS:
        raise InputError(TOO_MANY_PIXELS)


def check_frames(frame_count: int) -> None:
    if frame_count > limits.FRAMES:
        raise InputError(f"The file holds {frame_count:,} frames, and the limit is {limits.FRAMES} for a radiograph.")
