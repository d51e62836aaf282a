"""A serial port whose every failure is a HardwareFault, and the search for such ports."""

import errno
import os
import select
import termios
from contextlib import suppress
from pathlib import Path

import serial

from ess_drivers.frames import HardwareFault

_CAUSES = {
    errno.ENOENT: "it is absent. Plug the controller in, or run `ess doctor` to find its port",
    errno.EACCES: "permission is denied. Install the udev rules, or join the port's group",
    errno.EAGAIN: "another program holds it. Stop the other daemon",
    errno.EBUSY: "another program holds it. Close any serial monitor",
}


class SerialPort:
    def __init__(self, path: str, baud: int) -> None:
        self._path = path
        try:
            self._serial = serial.Serial(path, baud, exclusive=True)
        except (OSError, termios.error, ValueError) as error:  # termios.error is no OSError
            cause = _CAUSES.get(getattr(error, "errno", 0), f"{error}. Check `port` in the config")
            raise HardwareFault(f"Cannot open the controller's port {path}: {cause}.") from error
        # An FTDI adapter otherwise holds each reply for 16 ms. Other adapters lack the setting.
        with suppress(ValueError):
            self._serial.set_low_latency_mode(True)
        # Used directly, since pyserial adds a select() to every read and write.
        self.fd = self._serial.fileno()
        self._readable = select.poll()
        self._readable.register(self.fd, select.POLLIN)

    def read(self, timeout_s: float) -> bytes:
        """Return what has come, waiting for it no longer than the timeout."""
        if not self._readable.poll(timeout_s * 1000):
            return b""
        try:
            data = os.read(self.fd, 4096)
        except OSError as error:
            raise self._gone() from error
        if not data:
            raise self._gone()
        return data

    def write(self, data: bytes) -> None:
        """Never blocks. A message that is cut short is mended like any other, by a resend."""
        try:
            os.write(self.fd, data)
        except OSError as error:
            raise self._gone() from error

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()

    def _gone(self) -> HardwareFault:
        return HardwareFault(f"The controller on {self._path} has gone. Check its USB cable.")


def list_serial_ports(folder: Path = Path("/dev/serial")) -> list[Path]:
    """One name that survives a replug for each USB serial port. Opens none of them.

    Boards without a serial number share one by-id name, so all but one appear by path.
    """
    links = [*sorted(folder.glob("by-path/*")), *sorted(folder.glob("by-id/*"))]
    return sorted({link.resolve(): link for link in links if link.exists()}.values())
