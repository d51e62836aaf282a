"""From a still's file to the pixels that the network sees."""

import io
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from ess_models.errors import InputError

SIDE = 224
MAX_BYTES = 64 << 20
MAX_PIXELS = 36_000_000  # an 8K frame has 33 million
MIN_SIDE = 16
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff")
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF")
_EIGHT_BIT = ("RGB", "RGBA", "RGBX", "P", "L", "LA", "CMYK", "YCbCr")

Pixels = NDArray[np.uint8]


class Box(NamedTuple):
    """In pixels, from the top left of the still as a viewer shows it."""

    x: int
    y: int
    width: int
    height: int


def read_crop(path: Path, box: Box | None = None) -> Image.Image:
    still = _decode(path, _content(path))
    x, y, width, height = box or (0, 0, *still.size)
    if min(width, height) < MIN_SIDE:
        raise InputError(f"{path}: {width} x {height} pixels is too small. Give {MIN_SIDE} a side.")
    if min(x, y) < 0 or x + width > still.width or y + height > still.height:
        raise InputError(
            f"{path} is {still.width} x {still.height} pixels, and the box (x {x}, y {y}, "
            f"width {width}, height {height}) does not lie within it. Correct the box."
        )
    return still.crop((x, y, x + width, y + height)) if box else still


def pixels_of(crop: Image.Image) -> Pixels:
    """Stretched to a square, so that no edge of the lesion is cut off."""
    return np.asarray(crop.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def _content(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Correct the path.")
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB. Save it smaller.")
    # A copy can get its length before its content, and BMP and TIFF would then read as black.
    if len(content.rstrip(b"\0")) < 0.75 * len(content):
        raise InputError(f"{path} is blank, or only partly written. Export it again.")
    return content


def _decode(path: Path, content: bytes) -> Image.Image:
    too_large = f"{path} is over the limit of {MAX_PIXELS:,} pixels. Save it smaller."
    try:
        with warnings.catch_warnings(action="ignore"):  # of damaged metadata, and of size
            still = Image.open(io.BytesIO(content), formats=_FORMATS)
            if still.width * still.height > MAX_PIXELS:
                raise InputError(too_large)
            if still.mode not in _EIGHT_BIT:  # converting these would clip them to white
                raise InputError(f"{path} has pixels of type {still.mode}. Save it as 8-bit RGB.")
            ImageOps.exif_transpose(still, in_place=True)
            return still.convert("RGB")
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not a whole JPEG, PNG, BMP or TIFF. Export it again."
        ) from None
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        raise InputError(f"{path} is damaged or cut short ({error}). Export it again.") from None
