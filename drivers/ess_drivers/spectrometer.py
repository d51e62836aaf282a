"""An open spectrometer: its facts, and frames that are requested and read in separate steps."""

import errno
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import usb.core
from numpy.typing import NDArray

from ess_drivers import stored
from ess_drivers.frames import HardwareFault, Instrument
from ess_drivers.profiles import PROFILES, Profile
from ess_drivers.spectrometer_settings import SpectrometerSettings
from ess_drivers.usb_bus import SpectrometerFault, open_device

__all__ = ["Counts", "Spectrometer", "SpectrometerSettings", "open_spectrometer"]

Counts = NDArray[np.uint16]

FRAME_TIMEOUT_MS = 250  # beyond the exposure
_READOUT_MS = 10
_REQUEST_FRAME = b"\x09"
_SET_TRIGGER_MODE = 0x0A
_FREE_RUNNING_MODE = 0
_SYNC_BYTE = 0x69
_REPLUG = "Check its USB cable, or unplug it for a few seconds"


def open_spectrometer(settings: SpectrometerSettings, usb_backend: str) -> "Spectrometer":
    with _explained():
        device = open_device(usb_backend, settings.serial)
        try:
            if profile := PROFILES.get(device.model):
                return ProfiledSpectrometer(device, settings, profile)
            return OtherSpectrometer(device, settings)
        except Exception:
            device.close()
            raise


class Spectrometer(ABC):
    def __init__(self, device: Any, settings: SpectrometerSettings, model: str) -> None:
        self._device = device
        self._features = device.f  # seabreeze builds a class at each access
        self._feature = self._features.spectrometer
        self._settings = settings
        self._model = model
        self.edge_mode: int | None = None  # None while free-running
        self.flash_delay_us = 0
        self.exposure_ms = float(settings.integration_ms)
        self._set_integration()

    @abstractmethod
    def describe(self, max_flashes: int) -> Instrument: ...

    @abstractmethod
    def request(self) -> None:
        """Ask for a frame; a triggered spectrometer then waits for its edge."""

    @abstractmethod
    def read(self) -> tuple[Counts, int]:
        """The requested frame, and the time at which it came."""

    def answers_without_edge(self) -> bool:
        """Whether the requested frame comes, and is dropped, although no edge was sent."""
        return True

    def ping(self) -> None:
        with _explained():
            eeprom = self._features.eeprom
            serial = eeprom.eeprom_read_slot(0) if eeprom else self._device.get_serial_number()
        if serial != self._device.serial_number:
            raise SpectrometerFault(f"The spectrometer's replies are out of step. {_REPLUG}.")

    def close(self) -> None:
        # This resets the device. Leaving the trigger mode instead has hung a Flame-T.
        with suppress(OSError):
            self._device.close()

    def _set_integration(self) -> None:
        integration_us = round(self._settings.integration_ms * 1000)
        least_us, _ = self._feature.get_integration_time_micros_limits()
        step_us = self._feature._integration_time_base
        if integration_us < least_us or integration_us % step_us:
            raise SpectrometerFault(
                f"The {self._model} integrates for {least_us / 1000:g} ms or more, in steps of "
                f"{step_us / 1000:g} ms. Change `integration_ms` in the config."
            )
        self._feature.set_integration_time_micros(integration_us)

    def _instrument(
        self, axes: list[stored.Floats], count_scale: float, full_scale: int, max_flashes: int
    ) -> Instrument:
        settings = self._settings
        full_scale = settings.full_scale or full_scale
        # For some models seabreeze nests the indices in a tuple.
        dark_pixels = np.ravel(self._feature.get_electric_dark_pixel_indices())
        return Instrument(
            model=self._model,
            serial=self._device.serial_number,
            wavelength_nm=stored.wavelength_axis(axes, settings.wavelength_coefficients),
            full_scale=full_scale,
            count_scale=count_scale,
            nonlinearity=stored.nonlinearity(
                self._device, full_scale * count_scale, settings.nonlinearity_coefficients
            ),
            dark_pixels=tuple(int(pixel) for pixel in dark_pixels),
            integration_ms=self.exposure_ms,
            max_flashes=max_flashes,
            lamp=settings.lamp,
        )


class ProfiledSpectrometer(Spectrometer):
    """Reads the wire itself: seabreeze blocks before an edge can be sent, and checks nothing."""

    def __init__(self, device: Any, settings: SpectrometerSettings, profile: Profile) -> None:
        super().__init__(device, settings, profile.name)
        self._profile = profile
        self._transport = device._transport
        if self._transport._default_read_spectrum_endpoint != "high_speed":
            raise SpectrometerFault(f"The {profile.name} is on a USB 1 port. Use a faster one.")
        if settings.can_trigger:
            self.edge_mode = settings.trigger_mode or profile.edge_mode
            delay_us = settings.flash_delay_us
            self.flash_delay_us = profile.flash_delay_us if delay_us is None else delay_us
            self.exposure_ms = profile.edge_exposure_ms or self.exposure_ms
        # Sent past seabreeze's list of modes, which has been wrong, so that any override works.
        self._transport.protocol.send(_SET_TRIGGER_MODE, self.edge_mode or _FREE_RUNNING_MODE)
        self._frame_bytes: int = self._feature._spectrum_raw_length
        self._longest_ms = math.ceil(max(self.exposure_ms, settings.integration_ms))

    def describe(self, max_flashes: int) -> Instrument:
        profile = self._profile
        with _explained():
            count_scale = self._feature._normalization_value
            full_scale = round(self._feature.get_maximum_intensity() / count_scale)
            axes = [
                stored.eeprom_axis(self._features.eeprom, slot, profile.pixels)
                for slot in profile.wavelength_slots
            ]
            return self._instrument(
                axes, count_scale, profile.full_scale or full_scale, max_flashes
            )

    def request(self) -> None:
        try:
            self._transport.write(_REQUEST_FRAME)
        except OSError as error:
            raise _fault(error) from error

    def read(self) -> tuple[Counts, int]:
        try:
            raw = self._receive(self._longest_ms + FRAME_TIMEOUT_MS)
        except usb.core.USBTimeoutError as error:
            raise self._no_frame() from error
        except OSError as error:
            raise _fault(error) from error
        read_ns = time.monotonic_ns()
        if len(raw) != self._frame_bytes or raw[-1] != _SYNC_BYTE:
            raise SpectrometerFault(
                f"The spectrometer sent a damaged frame: {len(raw)} bytes, where "
                f"{self._frame_bytes} that end in a sync byte are due. {_REPLUG}."
            )
        profile = self._profile
        if not profile.interleaved:
            return np.frombuffer(raw, "<u2", profile.pixels), read_ns
        packets = np.frombuffer(raw, np.uint8, 2 * profile.pixels).reshape(-1, 2, 64)
        return packets.transpose(0, 2, 1).ravel().view("<u2") & profile.count_mask, read_ns

    def answers_without_edge(self) -> bool:
        with _explained(), suppress(usb.core.USBTimeoutError):
            self._receive(self._longest_ms + _READOUT_MS)
            return True
        return False

    def _receive(self, timeout_ms: int) -> bytes:
        read, lead_bytes = self._transport.read, self._profile.lead_bytes
        lead: bytes = read(lead_bytes, timeout_ms, "high_speed_alt") if lead_bytes else b""
        rest: bytes = read(self._frame_bytes - lead_bytes, timeout_ms, "high_speed")
        return lead + rest

    def _no_frame(self) -> SpectrometerFault:
        if self.edge_mode is None:
            return SpectrometerFault(f"The spectrometer sent no frame. {_REPLUG}.")
        return SpectrometerFault(
            "The spectrometer sent no frame after the trigger edge. Check the trigger wire and "
            f"that `trigger_mode` {self.edge_mode} is its edge mode, or set `trigger_wire = false` "
            "in the config. If it has hung, unplug it for a few seconds."
        )


class OtherSpectrometer(Spectrometer):
    """Any other model that seabreeze knows: free-running, through seabreeze's own read."""

    def __init__(self, device: Any, settings: SpectrometerSettings) -> None:
        super().__init__(device, settings, device.model)
        if settings.sets_trigger:
            raise SpectrometerFault(
                f"The {device.model} has no profile and can only run free. "
                "Remove `trigger_mode` and `flash_delay_us` from the config."
            )
        self._feature.set_trigger_mode(_FREE_RUNNING_MODE)
        self._most: float = self._feature.get_maximum_intensity()
        # A converter of more than 16 bits gives up its lowest, which are noise.
        self._count_scale: float = max(self._feature._normalization_value, self._most / 0xFFFF)

    def describe(self, max_flashes: int) -> Instrument:
        with _explained():
            axes = [stored.seabreeze_axis(self._feature)]
            full_scale = round(self._most / self._count_scale)
            return self._instrument(axes, self._count_scale, full_scale, max_flashes)

    def request(self) -> None:
        """seabreeze's read makes the request."""

    def read(self) -> tuple[Counts, int]:
        with _explained():
            scaled = self._feature.get_intensities()
        read_ns = time.monotonic_ns()
        # seabreeze spreads a one-byte read over the whole frame; a detector is never that flat.
        if scaled.min() == scaled.max():
            raise SpectrometerFault(f"The spectrometer sent a damaged frame. {_REPLUG}.")
        return np.rint(scaled / self._count_scale).clip(0, 0xFFFF).astype(np.uint16), read_ns


@contextmanager
def _explained() -> Iterator[None]:
    """seabreeze meets a bad reply with whichever exception its parsing happens to raise."""
    try:
        yield
    except HardwareFault:
        raise
    except Exception as error:
        raise _fault(error) from error


def _fault(error: Exception) -> SpectrometerFault:
    if getattr(error, "errno", None) == errno.ENODEV:
        return SpectrometerFault("The spectrometer was unplugged. Check its USB cable.")
    return SpectrometerFault(f"The spectrometer failed ({error}). {_REPLUG}.")
