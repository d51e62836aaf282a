"""A simulated study: the bench's tissue and noise, without the wait for its frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ess_drivers.frames import BURST_PAIRS
from ess_drivers.sim import light, tissue
from ess_drivers.sim.tissue import Floats

AXIS_NM = np.arange(324.0, 767.0, 2.0)
LOCATIONS = ("rectum", "sigmoid", "descending", "transverse", "ascending", "caecum")
CENTRES = ("A", "B", "C")

_FURTHER_LESIONS = 297 / 134 - 1  # on average, beyond a patient's first
_LABELS = {"adenoma": 0.33, "hyperplastic": 0.45, "normal": 0.22}
# Hyperplastic polyps gather in the rectum and sigmoid; adenomas are spread along the colon.
_WHERE_NON_NEOPLASTIC = (0.30, 0.34, 0.10, 0.11, 0.10, 0.05)
_WHERE_NEOPLASTIC = (0.09, 0.21, 0.14, 0.22, 0.23, 0.11)
_PIXELS_A_POINT = 5.5
_FIRST_DAY = np.datetime64("2025-01-06")
_STUDY_DAYS = 700
_ROWS_AT_ONCE = 2_000  # keeps the tissue model's temporaries small


@dataclass(frozen=True, eq=False)
class SimulatedCohort:
    """A row a look."""

    wavelength_nm: Floats
    spectra: Floats
    columns: dict[str, NDArray[np.str_]]  # patient, lesion, label and the named columns, as text


def simulate_cohort(patients: int, seed: int, looks: int = 3) -> SimulatedCohort:
    rng = np.random.default_rng(seed)
    lesions_each = 1 + rng.poisson(_FURTHER_LESIONS, patients)
    patient = np.repeat(np.arange(patients), lesions_each)  # of each lesion
    count = len(patient)
    label = rng.choice(list(_LABELS), count, p=list(_LABELS.values()))
    neoplastic = label == "adenoma"

    lesions = (
        tissue.typical(neoplastic.astype(float))
        + tissue.variation(rng, tissue.PATIENT_SD, patients)[patient]
        + tissue.variation(rng, tissue.LESION_SD, count)
    )
    spots = lesions.repeat(looks, axis=0) + tissue.variation(rng, tissue.LOOK_SD, count * looks)
    spectra = _measure(rng, spots, patient.repeat(looks))

    location = np.where(
        neoplastic,
        rng.choice(LOCATIONS, count, p=_WHERE_NEOPLASTIC),
        rng.choice(LOCATIONS, count, p=_WHERE_NON_NEOPLASTIC),
    )
    size_mm = np.ceil(rng.lognormal(np.where(neoplastic, 1.45, 1.1), 0.45)).astype(int)
    day = _FIRST_DAY + np.sort(rng.integers(_STUDY_DAYS, size=patients))
    # The seed is part of the code, so that cohorts of different seeds share no patient.
    code = np.array([f"S{seed}-{number + 1:04d}" for number in range(patients)])
    by_lesion = {
        "patient": code[patient],
        "lesion": 1 + np.arange(count) - (np.cumsum(lesions_each) - lesions_each)[patient],
        "label": label,
        "source": np.full(count, "simulated"),
        "centre": rng.choice(CENTRES, patients)[patient],
        "date": day[patient],
        "size_mm": size_mm,
        "location": location,
    }
    columns = {name: np.asarray(v).astype(str).repeat(looks) for name, v in by_lesion.items()}
    return SimulatedCohort(AXIS_NM, spectra, columns)


def _measure(rng: np.random.Generator, spots: Floats, patient: NDArray[np.int_]) -> Floats:
    """The reflectance that a burst would give; a patient's looks share one noisy calibration."""
    white = 0.9 * light.xenon(AXIS_NM)

    def burst(net: Floats) -> Floats:
        noise = np.sqrt((2 * light.READ_NOISE**2 + net) / (BURST_PAIRS * _PIXELS_A_POINT))
        jitter = light.FLASH_JITTER / np.sqrt(BURST_PAIRS * light.FLASHES_TO_FILL)
        return net * rng.normal(1, jitter, (len(net), 1)) + rng.normal(0, noise)

    references = burst(np.tile(white, (patient[-1] + 1, 1)))
    spectra = np.empty((len(spots), len(AXIS_NM)))
    for start in range(0, len(spots), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        lit = burst(white * tissue.reflectance(spots[rows], AXIS_NM))
        spectra[rows] = lit / references[patient[rows]]
    return spectra
