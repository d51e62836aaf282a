"""Generated stills whose three classes differ only in texture. They say nothing about polyps."""

import csv

import numpy as np
from PIL import Image

LABELS = ("adenoma", "serrated", "hyperplastic")


def texture(label, rng, size=(256, 224)):
    """Stripes, dots or blotches, of random colour, pitch and direction, and equal contrast."""
    y, x = np.mgrid[: size[1], : size[0]]
    angle, pitch = rng.uniform(0, np.pi), rng.uniform(14, 24) / (2 * np.pi)
    along = (x * np.cos(angle) + y * np.sin(angle)) / pitch
    across = (y * np.cos(angle) - x * np.sin(angle)) / pitch
    if label == "adenoma":
        pattern = np.sin(along + np.sin(across / 3))
    elif label == "serrated":
        pattern = np.maximum(np.sin(along) + np.sin(across), 0.8)
    else:
        coarse = Image.fromarray(rng.normal(size=(12, 12)).astype(np.float32))
        pattern = np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))
    pattern = (pattern - pattern.mean()) / pattern.std()
    colour = np.array([190, 110, 100]) * rng.uniform(0.85, 1.15, 3)
    pixels = colour * (1 + 0.12 * pattern[..., None]) + rng.normal(0, 3, (*pattern.shape, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_rows(path, rows):
    with path.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_manifest(folder, patients, seed, stills=1):
    """Each patient has one lesion of each class, and a day of their own in January 2027."""
    rng, rows = np.random.default_rng(seed), []
    (folder / "stills").mkdir(parents=True)
    for patient in range(patients):
        for lesion, label in enumerate(LABELS, 1):
            for still in range(stills):
                name = f"stills/{patient}-{lesion}-{still}.png"
                texture(label, rng).save(folder / name, compress_level=1)
                rows.append(
                    {
                        "patient": f"S{seed}-{patient}",
                        "lesion": lesion,
                        "label": label,
                        "image": name,
                        "date": f"2027-01-{patient + 1:02}",
                        "scope": "AB"[patient % 2],
                        "source": "simulated",
                    }
                )
    return write_rows(folder / "manifest.csv", rows)
