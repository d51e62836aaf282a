"""Finds spectrometers by USB enumeration alone, since seabreeze's own discovery multicasts."""

import errno
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import usb.core
import usb.util
from seabreeze.pyseabreeze.devices import SeaBreezeDevice
from seabreeze.pyseabreeze.transport import USBTransport, USBTransportHandle

from ess_drivers.frames import HardwareFault
from ess_drivers.profiles import PROFILES

REPLY_TIMEOUT_MS = 500
_DRAIN_TIMEOUT_MS = 5
_DRAIN_READS = 32
_DRAIN_BYTES = 16_384

Access = Literal["ok", "no_permission", "in_use", "unreachable"]
_ACCESS: dict[int | None, Access] = {
    errno.EACCES: "no_permission",
    errno.EPERM: "no_permission",
    errno.EBUSY: "in_use",
}
_MENDS: dict[Access, str] = {
    "no_permission": "may not be opened by this user. Install the udev rules, join their group, "
    "then plug it in again",
    "in_use": "is in use by another program. Stop that program",
    "unreachable": "does not answer. Check its cable and plug it in again",
}


class SpectrometerFault(HardwareFault):
    """The spectrometer's side is at fault, not the controller's."""


@dataclass(frozen=True)
class Attached:
    model: str  # a Flame-S shares its USB id with the USB2000+, and is told apart only once open
    usb_id: str
    path: str
    access: Access

    @property
    def problem(self) -> str | None:
        """Why it cannot be opened, and the mend."""
        if self.access == "ok":
            return None
        return f"The spectrometer {self.model} at {self.path} {_MENDS[self.access]}."


def list_spectrometers(usb_backend: str = "libusb1") -> list[Attached]:
    """Sends them nothing and resets none, so it is safe while a daemon runs."""
    return [attached for attached, _ in _enumerate(usb_backend)]


def open_device(usb_backend: str, serial: str | None) -> Any:
    """The open seabreeze device of that serial number, or else the only one attached."""
    found = _enumerate(usb_backend)
    if not found:
        raise SpectrometerFault("No spectrometer is attached. Check its USB cable.")
    if serial is None and len(found) > 1:
        raise SpectrometerFault(
            f"{len(found)} spectrometers are attached. Name one with `serial` in the config."
        )
    others = []
    for attached, usb_device in found:
        if attached.problem:
            others.append(attached.problem)
            continue
        device = _open(usb_device)
        if serial in (None, device.serial_number):
            return device
        others.append(f"{device.serial_number} is attached.")
        device.close()
    wanted = [] if serial is None else [f"Cannot open the config's `serial`, {serial}."]
    raise SpectrometerFault(" ".join(wanted + others))


def _enumerate(usb_backend: str) -> list[tuple[Attached, Any]]:
    backend = import_module(f"usb.backend.{usb_backend}").get_backend()
    if backend is None:
        raise SpectrometerFault(
            "libusb cannot be loaded. Install libusb-1.0-0; a sandbox must allow it AF_NETLINK."
        )
    found = []
    for usb_device in usb.core.find(find_all=True, backend=backend):
        ids = (usb_device.idVendor, usb_device.idProduct)
        if model := USBTransport.vendor_product_ids.get(ids):
            attached = Attached(
                model=PROFILES[model].name if model in PROFILES else model,
                usb_id="{:04x}:{:04x}".format(*ids),
                path=f"/dev/bus/usb/{usb_device.bus:03d}/{usb_device.address:03d}",
                access=_access(usb_device),
            )
            found.append((attached, usb_device))
    return found


def _access(usb_device: Any) -> Access:
    try:
        usb.util.claim_interface(usb_device, 0)
    except usb.core.USBError as error:
        return _ACCESS.get(error.errno, "unreachable")
    finally:
        usb.util.dispose_resources(usb_device)
    return "ok"


class _Handle(USBTransportHandle):  # type: ignore[misc]
    def __del__(self) -> None:
        """seabreeze's resets the device, which by now a newer handle may be using."""

    def close(self) -> None:
        super().close()
        usb.util.dispose_resources(self.pyusb_device)  # a failed reset leaves it open


def _open(usb_device: Any) -> Any:
    usb_device.default_timeout = REPLY_TIMEOUT_MS
    handle = _Handle(usb_device)
    try:
        _drain(usb_device)
        # libusb sets no configuration, as seabreeze is about to, while an interface is claimed.
        usb.util.dispose_resources(usb_device)
        device = SeaBreezeDevice(handle)
        device.open()
    except Exception:
        handle.close()
        raise
    return device


def _drain(usb_device: Any) -> None:
    """Drop what an interrupted program or a late edge left queued: it would pass for a reply."""
    for endpoint in usb_device[0][0, 0]:
        if usb.util.endpoint_direction(endpoint.bEndpointAddress) == usb.util.ENDPOINT_IN:
            with suppress(usb.core.USBTimeoutError):
                for _ in range(_DRAIN_READS):
                    endpoint.read(_DRAIN_BYTES, _DRAIN_TIMEOUT_MS)
