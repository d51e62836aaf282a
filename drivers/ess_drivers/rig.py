"""The spectrometer and the controller as one instrument, for one thread to use."""

import select
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ess_drivers.controller import ControllerSettings, make_controller
from ess_drivers.frames import Frame, HardwareFault, Instrument, LampFault, Light, Press
from ess_drivers.self_test import self_test
from ess_drivers.sequencer import Sequencer, make_sequencer
from ess_drivers.spectrometer import Spectrometer, SpectrometerSettings, open_spectrometer
from ess_drivers.usb_bus import SpectrometerFault

CHECK_S = 0.2  # how often an idle rig renews the lease and asks whether its devices are there


class Rig:
    """Raises only HardwareFault. After one, the light is off and `connect` must come next."""

    def __init__(
        self,
        spectrometer: SpectrometerSettings,
        controller: ControllerSettings,
        on_press: Callable[[Press], None],
        usb_backend: str = "libusb1",
    ) -> None:
        self._settings = spectrometer
        self._usb_backend = usb_backend
        self._controller = make_controller(controller, on_press)
        self._controller_open = False
        self._spectrometer: Spectrometer | None = None
        self._sequencer: Sequencer | None = None
        self._check_at: float | None = None

    @property
    def triggered(self) -> bool:
        """False if the connected spectrometer runs free."""
        return self._connected().spectrometer.edge_mode is not None

    @property
    def clearing_frames(self) -> int:
        """How many the self-test found it to need before each background."""
        return self._connected().clearing_frames

    def connect(self) -> Instrument:
        """Open what is closed and run the self-test."""
        if self._sequencer is not None:
            self._disconnect(reopen_spectrometer=True)
        with self._guarded():
            self._connect_controller()
        try:
            with self._guarded():
                return self._connect_spectrometer()
        except HardwareFault:
            with suppress(Exception):  # so that the pedal is heard until the next attempt
                self._connect_controller()
            raise

    def frames(self, lights: Sequence[Light], flashes: int) -> Iterator[Frame]:
        """A frame for each light. The next is already being exposed when one is yielded."""
        sequencer = self._connected()
        self._check_at = None  # whoever works on the last frame should not share the CPU
        with self._guarded():
            yield from sequencer.frames(lights, flashes)

    def wait(self, wake_fd: int, timeout_s: float) -> None:
        """Deliver presses and mind the devices, until `wake_fd` is readable or the time is up."""
        with self._guarded():
            self._wait(wake_fd, time.monotonic() + timeout_s)

    def close(self) -> None:
        self._close_controller()
        self._disconnect(reopen_spectrometer=True)

    def _connect_controller(self) -> None:
        if self._controller_open:
            try:
                self._controller.renew()
            except HardwareFault:  # it was reset or replugged while the spectrometer was away
                self._close_controller()
        if not self._controller_open:
            self._controller.open()
            self._controller_open = True

    def _connect_spectrometer(self) -> Instrument:
        if self._spectrometer is not None:
            try:
                self._spectrometer.ping()
            except SpectrometerFault:  # it was replugged while the controller was away
                self._disconnect(reopen_spectrometer=True)
        if self._spectrometer is None:
            self._spectrometer = open_spectrometer(self._settings, self._usb_backend)
        self._sequencer = make_sequencer(self._spectrometer, self._controller, self._settings)
        instrument = self._spectrometer.describe(self._sequencer.max_flashes)
        self_test(self._sequencer, instrument)
        self._sequencer.rest()
        return instrument

    def _wait(self, wake_fd: int, deadline: float) -> None:
        events = select.poll()
        events.register(wake_fd, select.POLLIN)
        if self._controller_open:
            events.register(self._controller.fileno(), select.POLLIN)
        if self._sequencer is not None:
            self._sequencer.abandon()
        if self._check_at is None:
            self._check_at = time.monotonic() + CHECK_S / 2
        while True:
            if time.monotonic() >= self._check_at:
                self._check_devices()
                self._check_at = time.monotonic() + CHECK_S
            left_s = min(deadline, self._check_at) - time.monotonic()
            ready = dict(events.poll(max(left_s, 0) * 1000))
            if ready.keys() - {wake_fd}:
                self._controller.poll()
            if wake_fd in ready or time.monotonic() >= deadline:
                return

    def _check_devices(self) -> None:
        if self._controller_open:
            self._controller.renew()
        if self._sequencer is not None:
            self._sequencer.rest()
            self._sequencer.spectrometer.ping()

    def _connected(self) -> Sequencer:
        if self._sequencer is None:
            raise HardwareFault("The spectrometer and the controller are not connected yet.")
        return self._sequencer

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """On any error, close whatever is in doubt."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, SpectrometerFault | LampFault):
                self._close_controller()
            self._disconnect(reopen_spectrometer=isinstance(error, SpectrometerFault))
            if isinstance(error, HardwareFault):
                raise
            # Ours explain their errors, but a custom controller may raise anything.
            raise HardwareFault(f"A device's driver failed: {error!r}.") from error

    def _disconnect(self, reopen_spectrometer: bool) -> None:
        sequencer, self._sequencer = self._sequencer, None
        if sequencer is not None and self._controller_open:
            try:
                self._controller.set_train(None)
                self._controller.set_shutter(False)
            except Exception:
                self._close_controller()
        # A request that is still open could be answered later, and put every frame one behind.
        if self._spectrometer and (reopen_spectrometer or (sequencer and sequencer.exposing)):
            self._spectrometer.close()
            self._spectrometer = None

    def _close_controller(self) -> None:
        self._controller_open = False
        self._controller.close()
