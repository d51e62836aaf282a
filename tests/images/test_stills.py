"""Reading stills and manifests, and augmenting."""

import io

import numpy as np
import pytest
from PIL import Image

from ess_models.errors import InputError
from ess_models.images import stills
from ess_models.images.augmentation import augmented
from ess_models.images.manifest import Manifest
from ess_models.images.stills import Box, pixels_of, read_crop
from support.stills import texture, write_rows

PICTURE = texture("adenoma", np.random.default_rng(0))


def saved(picture, kind, **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_lossless_formats_agree(tmp_path, kind, mode):
    (tmp_path / "a").write_bytes(saved(PICTURE.convert(mode), kind))
    assert np.array_equal(read_crop(tmp_path / "a"), PICTURE)


def test_a_box_is_placed_on_the_still_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    lying = PICTURE.transpose(Image.Transpose.ROTATE_90)
    (tmp_path / "a.png").write_bytes(saved(lying, "PNG", exif=exif))
    crop = read_crop(tmp_path / "a.png", Box(10, 20, 100, 50))
    assert np.array_equal(crop, np.asarray(PICTURE)[20:70, 10:110])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF"])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.99])
def test_a_half_written_still_is_refused(tmp_path, kind, share):
    whole = saved(PICTURE, kind)
    (tmp_path / "a").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match="Export it again"):
        read_crop(tmp_path / "a")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF"])
def test_a_still_that_was_given_its_length_before_its_content_is_refused(tmp_path, kind):
    whole = saved(PICTURE, kind)
    (tmp_path / "a").write_bytes(whole[: len(whole) // 3].ljust(len(whole), b"\0"))
    with pytest.raises(InputError, match="Export it again"):
        read_crop(tmp_path / "a")


@pytest.mark.parametrize(
    ("picture", "box", "said"),
    [
        (Image.new("1", (7000, 7000)), None, "36,000,000 pixels"),
        (Image.new("1", (14000, 14000)), None, "36,000,000 pixels"),
        (Image.new("I;16", (64, 64)), None, "8-bit"),
        (PICTURE.resize((8, 64)), None, "too small"),
        (PICTURE, Box(200, 0, 100, 100), "does not lie within"),
        (PICTURE, Box(-1, 0, 100, 100), "does not lie within"),
    ],
)
def test_limits(tmp_path, picture, box, said):
    picture.save(tmp_path / "a.png")
    with pytest.raises(InputError, match=said):
        read_crop(tmp_path / "a.png", box)


def test_too_many_bytes(tmp_path):
    with (tmp_path / "a.png").open("wb") as stream:
        stream.truncate(stills.MAX_BYTES + 1)
    with pytest.raises(InputError, match="64 MiB"):
        read_crop(tmp_path / "a.png")


def manifest_of(folder, **cells):
    (folder / "in").mkdir()
    PICTURE.save(folder / "in/a.png")
    row = {"patient": "P", "lesion": 1, "image": "in\\a.png", **cells}
    return Manifest.read(write_rows(folder / "m.csv", [row]))


def test_a_manifest_crops_to_its_box(tmp_path):
    (pixels,) = manifest_of(tmp_path, x=16, y=0, width=224, height=224).pixels()
    assert np.array_equal(pixels, np.asarray(PICTURE)[:, 16:240])


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ({"image": "b.png"}, r"m.csv, row 2: .*b.png is not a file"),
        ({"image": "in"}, "is not a file"),
        ({"image": ""}, "row 2: image is blank"),
        ({"x": 1, "y": 1, "width": 50, "height": ""}, "row 2: the box is incomplete"),
        ({"x": 1, "y": 1, "width": 50}, "a box needs the columns"),
        ({"x": 1, "y": 1, "w": 50, "h": 500}, "does not lie within"),
    ],
)
def test_faults_in_a_manifest_are_placed(tmp_path, cells, said):
    with pytest.raises(InputError, match=said):
        list(manifest_of(tmp_path, **cells).pixels())


def test_augmenting_changes_exposure_and_saturation_and_leaves_no_corners():
    rng = np.random.default_rng(0)
    flat = pixels_of(Image.new("RGB", (50, 50), (160, 100, 100)))
    views = np.array([augmented(flat, rng) for _ in range(30)], dtype=float)
    assert np.ptp(views, axis=(1, 2)).max() <= 1
    red, green = views[:, 0, 0, 0], views[:, 0, 0, 1]
    assert np.ptp(red + 2 * green) > 100
    assert np.ptp(red / green) > 0.2


def test_augmenting_turns_and_resizes_about_the_middle():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-112:112, -112:112] + 0.5
    dot = np.repeat(200 * (np.hypot(x - 40, y) < 6)[..., None], 3, 2).astype(np.uint8)
    views = [(augmented(dot, rng)[..., 0] > 70) & (np.hypot(x, y) < 90) for _ in range(30)]
    places = np.array([(x + 1j * y)[view].mean() for view in views])
    assert 31 < abs(places).min() < 36
    assert 45 < abs(places).max() < 51
    assert len(set(np.angle(places) // (np.pi / 2))) == 4
