"""What the drivers hand to their user: frames, presses, faults and the instrument's facts."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Pedal = Literal["measure", "next_lesion"]


class HardwareFault(Exception):
    """A device is absent or misbehaved. The message names the likely cause and the mend."""


class LampFault(HardwareFault):
    """The lamp gave no light, or the controller's flash limit refused it."""


class Light(Enum):
    DARK = "dark"  # shutter closed, no flash
    BACKGROUND = "background"  # no flash: only the endoscope's light
    LIT = "lit"


BURST_PAIRS = 5
BURST = (Light.BACKGROUND, Light.LIT) * BURST_PAIRS


@dataclass(frozen=True, slots=True)
class Frame:
    light: Light
    counts: NDArray[np.uint16]  # as the converter gave them, before any scaling
    read_ns: int  # monotonic clock, when the last USB read returned


@dataclass(frozen=True, slots=True)
class Press:
    pedal: Pedal
    pressed_ns: int  # monotonic clock


@dataclass(frozen=True, eq=False)
class Instrument:
    """All that is needed to turn this spectrometer's raw counts into light."""

    model: str
    serial: str
    wavelength_nm: NDArray[np.float64]  # one for each pixel of a frame, rising
    full_scale: int  # the raw count at which a pixel saturates
    count_scale: float  # raw counts times this are the counts that `nonlinearity` expects
    nonlinearity: tuple[float, ...]  # polynomial, constant term first; empty if none is stored
    dark_pixels: tuple[int, ...]  # optically masked pixels; may be empty
    integration_ms: float
    max_flashes: int  # the most that fit into one frame; 1 for a continuous lamp
    lamp: Literal["xenon", "continuous"]
