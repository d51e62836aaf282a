"""The wavelength axis and nonlinearity that a spectrometer stores, checked before they are used."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from seabreeze.pyseabreeze.exceptions import SeaBreezeError
from seabreeze.pyseabreeze.features.nonlinearity import NonlinearityCoefficientsEEPromFeatureOOI

from ess_drivers.profiles import PROFILES
from ess_drivers.usb_bus import SpectrometerFault

Floats = NDArray[np.float64]

_POSSIBLE_NM = (100, 2600)  # every detector that seabreeze drives lies within this
_POSSIBLE_RESPONSE = (0.5, 1.5)  # a real correction stays within about a tenth of 1


def eeprom_axis(eeprom: Any, first_slot: int, pixels: int) -> Floats:
    """From four EEPROM slots; NaN if one holds no number."""
    try:
        coefficients = [float(eeprom.eeprom_read_slot(first_slot + n)) for n in range(4)]
    except ValueError:
        coefficients = [np.nan]
    return _polynomial(coefficients, np.arange(pixels, dtype=float))


def seabreeze_axis(feature: Any) -> Floats:
    try:
        with np.errstate(all="ignore"):
            return np.asarray(feature.get_wavelengths(), dtype=float)
    except ValueError:
        return np.full(feature._spectrum_length, np.nan)


def wavelength_axis(candidates: list[Floats], override: list[float] | None) -> Floats:
    """The override if there is one, else the first stored axis that a spectrometer could have."""
    if override:
        candidates = [_polynomial(override, np.arange(len(candidates[0]), dtype=float))]
    for axis in candidates:
        if _within(axis, _POSSIBLE_NM) and np.all(np.diff(axis) > 0):
            return axis
    source = "The config's coefficients give" if override else "The spectrometer stores"
    raise SpectrometerFault(
        f"{source} an impossible wavelength axis, from {axis[0]:.6g} to {axis[-1]:.6g} nm. It "
        f"must rise, within {_POSSIBLE_NM[0]}-{_POSSIBLE_NM[1]} nm. Copy `wavelength_coefficients` "
        "into the config from the calibration sheet, intercept first."
    )


def nonlinearity(
    device: Any, most_counts: float, override: list[float] | None
) -> tuple[float, ...]:
    coefficients = _stored_nonlinearity(device) if override is None else override
    if not any(coefficients[1:]):  # unprogrammed, or a constant that reflectance cancels
        return ()
    if not _within(_polynomial(coefficients, np.linspace(0, most_counts)), _POSSIBLE_RESPONSE):
        source = "The spectrometer stores" if override is None else "The config gives"
        raise SpectrometerFault(
            f"{source} an impossible nonlinearity correction. Copy `nonlinearity_coefficients` "
            "into the config from the calibration sheet, intercept first, or give [] for none."
        )
    return tuple(coefficients)


def _stored_nonlinearity(device: Any) -> list[float]:
    feature = device.f.nonlinearity_coefficients
    in_eeprom, protocol = NonlinearityCoefficientsEEPromFeatureOOI, device._transport.protocol
    # The USB2000 and USB4000 use the USB2000+'s slots, though seabreeze does not look there.
    if feature is None and device.model in PROFILES and in_eeprom.supports_protocol(protocol):
        feature = in_eeprom(protocol, 0)
    try:
        return list(feature.get_nonlinearity_coefficients()) if feature else []
    except (ValueError, SeaBreezeError):  # a blank slot, or a model that refuses the question
        return []


def _polynomial(coefficients: list[float], at: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(np.polyval(coefficients[::-1], at), dtype=float)


def _within(values: Floats, bounds: tuple[float, float]) -> bool:
    return bool(np.all((bounds[0] <= values) & (values <= bounds[1])))
