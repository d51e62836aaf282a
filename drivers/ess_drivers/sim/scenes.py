"""What can lie under the probe."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ess_drivers.sim import tissue
from ess_drivers.sim.tissue import Floats

# Places on the line from typical non-neoplastic (0) to typical neoplastic (1) tissue.
CLEAR_NON_NEOPLASTIC = -0.7
BORDERLINE = 0.52  # midway between the shipped model's thresholds
CLEAR_NEOPLASTIC = 1.7

SCENES = (
    "spectralon",
    "neoplastic",
    "non-neoplastic",
    "air",
    "blood",
    "motion",
    "glare",
    "flicker",
    "clear_neoplastic",
    "clear_non-neoplastic",
    "borderline",
)
MOST_POINTS = 20_000  # of a given reflectance
MOST_REFLECTANCE = 10

_FIXED = {
    "clear_neoplastic": CLEAR_NEOPLASTIC,
    "clear_non-neoplastic": CLEAR_NON_NEOPLASTIC,
    "borderline": BORDERLINE,
}
_HUSH = 0.25  # at full noise, one borderline look in a hundred would cross a threshold
_AIR = 0.01  # the tip's own reflection, and cross-talk between the fibres
_BLOOD_PATH_CM = 0.01
_GLARE = 250
_USUAL_AMBIENT = 0.5


@dataclass(frozen=True, eq=False)
class Scene:
    reflectance: Callable[[Floats], Floats]  # of wavelength in nm
    ambient: float = _USUAL_AMBIENT  # times light.endoscope
    moving: bool = False
    flickering: bool = False
    noise: float = 1.0  # times the detector's own


def given(wavelength_nm: ArrayLike, value: ArrayLike) -> Scene:
    """A reflectance of the user's, held flat past its ends."""
    axis, values = np.array(wavelength_nm, dtype=float), np.array(value, dtype=float)
    if axis.ndim != 1 or axis.shape != values.shape or not 1 <= len(axis) <= MOST_POINTS:
        raise ValueError(
            f"wavelength_nm and value must be lists of one length, with 1 to {MOST_POINTS} numbers"
        )
    order = axis.argsort()
    if not (np.isfinite(axis).all() and axis.min() > 0 and np.diff(axis[order]).all()):
        raise ValueError("wavelength_nm must hold positive numbers, each once")
    # A measured spectrum dips below zero where it is all noise.
    if not (np.abs(values) <= MOST_REFLECTANCE).all():
        raise ValueError(
            f"value must hold fractions of Spectralon, at most {MOST_REFLECTANCE}; "
            "divide percentages by 100"
        )
    return Scene(lambda at_nm: np.interp(at_nm, axis[order], values[order].clip(0)))


class Patient:
    """One colon, from which lesions and looks are drawn."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._own = tissue.variation(rng, tissue.PATIENT_SD)

    def lesion(self, neoplasia: float) -> Floats:
        return tissue.typical(neoplasia) + self._own + tissue.variation(self._rng, tissue.LESION_SD)

    def look(self, lesion: Floats) -> Scene:
        spot = lesion + tissue.variation(self._rng, tissue.LOOK_SD)
        return Scene(partial(tissue.reflectance, spot), ambient=self._rng.uniform(0.2, 1))

    def scene(self, name: str) -> Scene:
        """Any scene that stays the same from look to look."""
        if name == "spectralon":
            return Scene(np.ones_like, ambient=0)
        if name == "air":
            return Scene(partial(np.full_like, fill_value=_AIR), ambient=1.5)
        if name in _FIXED:
            return Scene(partial(tissue.reflectance, tissue.typical(_FIXED[name])), noise=_HUSH)
        mucosa = self.look(self.lesion(self._rng.random()))
        return {
            "blood": replace(mucosa, reflectance=partial(_under_blood, mucosa)),
            "motion": replace(mucosa, moving=True),
            "glare": replace(mucosa, ambient=_GLARE),
            "flicker": replace(mucosa, ambient=_USUAL_AMBIENT, flickering=True),
        }[name]


def _under_blood(scene: Scene, wavelength_nm: Floats) -> Floats:
    film = np.exp(-_BLOOD_PATH_CM * tissue.blood_absorption_per_cm(0.9, wavelength_nm))
    return scene.reflectance(wavelength_nm) * film
