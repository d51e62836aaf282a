"""Proves that each frame holds its own light and no other's, before any is trusted."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ess_drivers.frames import Instrument, LampFault, Light
from ess_drivers.sequencer import Sequencer
from ess_drivers.spectrometer_settings import MOST_CLEARING_FRAMES
from ess_drivers.usb_bus import SpectrometerFault

Floats = NDArray[np.float64]

# Irregular, so that no shift of it looks like it. The unlit tail catches frames that lag.
PATTERN = np.array([1, 0, 0, 1, 1, 0, 1, 0, 1, 0, 0, 0], dtype=bool)
MOST_LAG = 3
MOST_CARRY_OVER = 0.01  # of a lit frame, in the next
_QUIET_FRAMES = 4
_SURE = 5  # standard deviations
_FILL = 0.7  # of full scale: a saturated detector spills into later frames
_ENDOSCOPE_NM = (395, 730)
_FEWEST_PIXELS = 100


def self_test(sequencer: Sequencer, instrument: Instrument) -> None:
    """Raises what to mend, or leaves the sequencer with the clearing frames that it needs."""
    sequencer.settle()
    meter = _Meter(sequencer, instrument)
    while carry_over := _carry_over(meter.pattern(), meter.noise, sequencer):
        if sequencer.clearing_frames == MOST_CLEARING_FRAMES:
            raise SpectrometerFault(
                f"Self-test: {carry_over:.0%} of a lit frame's light carries over, even past "
                f"{MOST_CLEARING_FRAMES} clearing frames. Check that the lamp goes fully dark and "
                "does not saturate the detector; otherwise have the spectrometer serviced."
            )
        # Aim for half the limit, taking it that each frame clears the same share.
        frames_now = sequencer.clearing_frames + 1
        needed = math.ceil(frames_now * math.log(MOST_CARRY_OVER / 2, carry_over))
        sequencer.clearing_frames = min(max(needed - 1, frames_now), MOST_CLEARING_FRAMES)


class _Meter:
    """Reads the lamp's light as a mean over many pixels, which finds it even from air."""

    def __init__(self, sequencer: Sequencer, instrument: Instrument) -> None:
        self._sequencer = sequencer
        self._pixels = _lamp_pixels(instrument)
        frames = self._take([False] * _QUIET_FRAMES + [True], flashes=1)
        quiet, dark = frames[:-1, self._pixels], frames[:-1].mean(axis=0)
        self._baseline = quiet.mean()
        # Four frames can agree by luck, so their pixels set a floor under the noise.
        from_pixels = math.sqrt(quiet.var(axis=0, ddof=1).mean() / quiet.shape[1])
        self.noise = max(float(quiet.mean(axis=1).std(ddof=1)), from_pixels, 0.01)
        one_flash = max((frames[-1] - dark).max(), 1)
        fitting = _FILL * instrument.full_scale // one_flash
        self._flashes = int(min(max(fitting, 1), instrument.max_flashes))

    def pattern(self) -> Floats:
        frames = self._take(PATTERN.tolist(), self._flashes)
        return np.asarray(frames[:, self._pixels].mean(axis=1) - self._baseline)

    def _take(self, lit: Sequence[bool], flashes: int) -> Floats:
        lights = [Light.LIT if on else Light.BACKGROUND for on in lit]
        return np.array([frame.counts for frame in self._sequencer.frames(lights, flashes)], float)


def _lamp_pixels(instrument: Instrument) -> NDArray[np.bool_]:
    """Those beyond the endoscope's light, which may flicker or saturate while we test."""
    low_nm, high_nm = _ENDOSCOPE_NM
    beyond = (instrument.wavelength_nm < low_nm) | (instrument.wavelength_nm > high_nm)
    return beyond if beyond.sum() >= _FEWEST_PIXELS else np.ones_like(beyond)


def _carry_over(light: Floats, noise: float, sequencer: Sequencer) -> float | None:
    """The share of a lit frame that reaches the next, if that is too much."""
    if not _follows(light, PATTERN, noise):
        raise _diagnosis(light, noise, sequencer)
    after_lit = light[~PATTERN & np.roll(PATTERN, 1)]
    share = float(after_lit.mean() / light[PATTERN].mean())
    error = noise * math.sqrt(1 / len(after_lit) + 1 / _QUIET_FRAMES)
    return share if share > MOST_CARRY_OVER and after_lit.mean() > _SURE * error else None


def _follows(light: Floats, pattern: NDArray[np.bool_], noise: float) -> bool:
    return bool(light[pattern].min() > max(light[~pattern].max(), 0) + _SURE * noise)


def _diagnosis(light: Floats, noise: float, sequencer: Sequencer) -> Exception:
    mode = sequencer.spectrometer.edge_mode
    if mode is None:
        timing = "Raise `stale_frames` or `shutter_ms` in the config"
    else:
        timing = (
            f"Check that `trigger_mode` {mode} is its edge mode (4 on a Flame-S, where 3 "
            "synchronises instead), or unplug it for a few seconds"
        )
    for lag in range(1, MOST_LAG + 1):
        if _follows(light[lag:], PATTERN[:-lag], noise):
            return SpectrometerFault(
                f"Self-test: the spectrometer's frames come {lag} behind the light. {timing}."
            )
    seen = light > 2 * _SURE * noise
    if not seen.any():
        delay = "" if mode is None else ", and `flash_delay_us` in the config"
        return LampFault(
            "Self-test: no light from the lamp reached the spectrometer. Hold the probe to the "
            f"Spectralon; check the lamp's power, the shutter, both of the probe's plugs{delay}."
        )
    if not seen[~PATTERN].any():
        return LampFault(
            f"Self-test: the lamp lit {seen.sum()} of {PATTERN.sum()} frames clearly. Hold the "
            "probe to the Spectralon; check the lamp's power supply and its age."
        )
    return SpectrometerFault(
        "Self-test: the frames do not follow the lamp, so light lingers or they are out of step. "
        f"{timing}."
    )
