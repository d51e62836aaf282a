"""Takes frames whose light is known, by stepping the spectrometer and the controller together."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from ess_drivers.controller import Controller
from ess_drivers.frames import Frame, LampFault, Light
from ess_drivers.spectrometer import Spectrometer, SpectrometerSettings
from ess_drivers.usb_bus import SpectrometerFault


def make_sequencer(
    spectrometer: Spectrometer, controller: Controller, settings: SpectrometerSettings
) -> "Sequencer":
    kind = FreeRunning if spectrometer.edge_mode is None else Triggered
    return kind(spectrometer, controller, settings)


class Sequencer(ABC):
    def __init__(
        self, spectrometer: Spectrometer, controller: Controller, settings: SpectrometerSettings
    ) -> None:
        self.spectrometer = spectrometer
        self.settings = settings
        self.clearing_frames = settings.clearing_frames
        self.exposing = False  # a frame is requested and not yet read
        self._controller = controller
        self._shutter_open = False
        self._shutter_still_at = 0.0
        self.max_flashes = self._max_flashes()

    def frames(self, lights: Sequence[Light], flashes: int) -> Iterator[Frame]:
        """The caller works on each frame while the next is exposed."""
        if Light.LIT in lights and not 1 <= flashes <= self.max_flashes:
            raise LampFault(f"A frame has room for 1 to {self.max_flashes} flashes, not {flashes}.")
        if not lights:
            return
        self.abandon()
        steps = self._steps(lights)
        self.exposing = True
        self._expose(steps[0][0], flashes)
        for following, (light, wanted) in enumerate(steps, 1):
            counts, read_ns = self.spectrometer.read()
            if following < len(steps):
                self._expose(steps[following][0], flashes)
            else:
                self.exposing = False
                self._finish()
            if wanted:
                yield Frame(light, counts, read_ns)

    def abandon(self) -> None:
        """Drop the frame of a burst that its caller left, or each later one would be one behind."""
        if self.exposing:
            self.spectrometer.read()
            self.exposing = False
            self._finish()

    def rest(self) -> None:
        self._move_shutter(open=False)

    @abstractmethod
    def settle(self) -> None:
        """Let new settings take hold, which some units do only some frames later."""

    @abstractmethod
    def _max_flashes(self) -> int: ...

    @abstractmethod
    def _spoiled_frames(self, before: Light | None, light: Light) -> int:
        """How many frames to drop between two lights; `before` is None at the start."""

    @abstractmethod
    def _expose(self, light: Light, flashes: int) -> None: ...

    @abstractmethod
    def _finish(self) -> None: ...

    def _steps(self, lights: Sequence[Light]) -> list[tuple[Light, bool]]:
        """Every exposure's light, and whether its frame is wanted."""
        steps = []
        for before, light in zip([None, *lights], lights, strict=False):
            dropped = self._spoiled_frames(before, light)
            if light is not Light.LIT and before in (None, Light.LIT):
                dropped += self.clearing_frames
            steps += [(light, False)] * dropped + [(light, True)]
        return steps

    def _move_shutter(self, open: bool) -> None:
        if open != self._shutter_open:
            self._controller.set_shutter(open)
            self._shutter_open = open
            self._shutter_still_at = time.monotonic() + self.settings.shutter_ms / 1000

    def _await_shutter(self, open: bool) -> None:
        self._move_shutter(open)
        if (moving_s := self._shutter_still_at - time.monotonic()) > 0:
            time.sleep(moving_s)


class Triggered(Sequencer):
    """The controller makes each frame's edge and flashes, so no frame is stale."""

    def settle(self) -> None:
        for _ in self.frames([Light.BACKGROUND] * self.settings.stale_frames, 0):
            pass
        self.exposing = True
        self.spectrometer.request()
        if self.spectrometer.answers_without_edge():
            raise SpectrometerFault(
                f"Self-test: in trigger mode {self.spectrometer.edge_mode} the spectrometer does "
                "not wait for the edge. Set `trigger_mode` in the config to its edge mode (3 or 4 "
                "on most units), and check that the trigger wire picks up no noise."
            )
        self._controller.fire(edge=True, flashes=0, delay_us=self.spectrometer.flash_delay_us)
        self.abandon()

    def _max_flashes(self) -> int:
        # The shorter of the two holds the flashes, whichever of them the unit really keeps.
        exposure_ms = min(self.spectrometer.exposure_ms, self.settings.integration_ms)
        window_us = round(exposure_ms * 1000) - self.spectrometer.flash_delay_us
        if window_us <= 0:
            raise SpectrometerFault(
                f"The flash would come after the {exposure_ms:g} ms exposure has ended. "
                "Lower `flash_delay_us` in the config."
            )
        return self._controller.max_flashes(window_us)

    def _spoiled_frames(self, before: Light | None, light: Light) -> int:
        return 0

    def _expose(self, light: Light, flashes: int) -> None:
        lit = light is Light.LIT
        if light is not Light.BACKGROUND:
            self._await_shutter(open=lit)
        # The time that the command takes on the serial line lets the spectrometer arm itself.
        self.spectrometer.request()
        self._controller.fire(
            edge=True, flashes=flashes if lit else 0, delay_us=self.spectrometer.flash_delay_us
        )
        if light is Light.BACKGROUND:
            self._move_shutter(open=True)  # it moves while nothing flashes, and so costs no time

    def _finish(self) -> None:
        self._controller.poll()  # a reset during the last frame may have cut its flashes short


class FreeRunning(Sequencer):
    """The spectrometer keeps its own time, so the light is held until the stale frames are past."""

    _light: Light | None = None

    def settle(self) -> None:
        for _ in self.frames([Light.BACKGROUND], 0):
            pass

    def _max_flashes(self) -> int:
        if self.settings.lamp == "continuous":
            return 1
        return self._controller.max_flashes(round(self.spectrometer.exposure_ms * 1000))

    def _spoiled_frames(self, before: Light | None, light: Light) -> int:
        return 0 if light is before else self.settings.stale_frames

    def _expose(self, light: Light, flashes: int) -> None:
        if light is self._light:
            self._controller.renew()
        else:
            self._hold(light, flashes)
        self.spectrometer.request()

    def _hold(self, light: Light, flashes: int) -> None:
        lit = light is Light.LIT
        if self.settings.lamp == "continuous":
            self._await_shutter(open=lit)
        else:
            self._await_shutter(open=light is not Light.DARK)
            # A period that divides the exposure puts as many flashes in each, whatever the phase.
            exposure_us = self.spectrometer.exposure_ms * 1000
            self._controller.set_train(math.ceil(exposure_us / flashes) if lit else None)
        self._light = light

    def _finish(self) -> None:
        self._light = None
        # Either way the controller answers, which shows that it held the light to the end.
        if self.settings.lamp == "xenon":
            self._controller.set_train(None)
        elif self._shutter_open:
            self.rest()
        else:
            self._controller.renew()
