"""The emulated controller: a board on a pty, for the real driver to open through pyserial."""

import os
import random
import select
import threading
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from ess_drivers.frames import Pedal
from ess_drivers.protocol import CommandParser, Reply
from ess_drivers.sim.board import Board, Pins

__all__ = ["EmulatedController", "Pins"]

NOISE_RATE = 0.15  # of messages, each way


class _Cable:
    """One plugging-in: a pty, and the thread that serves it."""

    def __init__(self, serve: Callable[[Self], None]) -> None:
        # The host's end stays open here too, or the board's end fails whenever the host closes.
        self.board_fd, self.host_fd = os.openpty()
        tty.setraw(self.host_fd)
        os.set_blocking(self.board_fd, False)
        self.wake_fd = os.eventfd(0)
        self.parser = CommandParser()
        self.thread = threading.Thread(target=serve, args=[self], name="controller", daemon=True)


class EmulatedController:
    """Any thread may use the controls, but not while it holds a lock that `pins` waits for."""

    def __init__(
        self, pins: Pins, link: Path, seed: int = 0, clock_ns: Callable[[], int] = time.monotonic_ns
    ) -> None:
        self.noise = False
        self._board = Board(pins)
        self._link = link
        self._random = random.Random(seed)
        self._clock_ns = clock_ns
        self._lock = threading.RLock()
        self._cable: _Cable | None = None

    def __enter__(self) -> Self:
        self.plug()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    @property
    def limits(self) -> bool:
        """False lifts the flash caps and the lease, for a bench that does not keep real time."""
        return self._board.limits

    @limits.setter
    def limits(self, limits: bool) -> None:
        self._board.limits = limits

    def plug(self) -> None:
        with self._lock:
            if self._cable is None:
                self._cable = _Cable(self._serve)
                self._link.unlink(missing_ok=True)
                self._link.symlink_to(os.ttyname(self._cable.host_fd))
                self._cable.thread.start()

    def unplug(self) -> None:
        with self._lock:
            cable, self._cable = self._cable, None
            if cable is None:
                return
            self._link.unlink(missing_ok=True)
            self.reset()  # the cable is also its power
            os.eventfd_write(cable.wake_fd, 1)
        if cable.thread is not threading.current_thread():
            cable.thread.join()

    def reset(self) -> None:
        with self._lock:
            self.catch_up()
            self._send(self._board.reset(self._clock_ns()))

    def press(self, pedal: Pedal = "measure") -> None:
        with self._lock:
            self._send(self._board.press(pedal))

    def catch_up(self) -> None:
        """Announce every flash of a train up to now, even if the thread is running late."""
        with self._lock:
            self._advance(self._clock_ns())

    def _advance(self, now_ns: int) -> None:
        if report := self._board.advance(now_ns):
            self._send(report)

    def _serve(self, cable: _Cable) -> None:
        events = select.poll()
        events.register(cable.board_fd, select.POLLIN)
        events.register(cable.wake_fd, select.POLLIN)
        timeout_ms = None
        while True:
            ready = events.poll(timeout_ms)
            with self._lock:
                if self._cable is not cable:
                    break
                now_ns = self._clock_ns()
                self._advance(now_ns)
                if ready:
                    for command in cable.parser.feed(self._garble(os.read(cable.board_fd, 4096))):
                        self._send(self._board.answer(command, now_ns))
                due_ns = self._board.due_ns()
                timeout_ms = None if due_ns is None else max(due_ns - now_ns, 0) / 1e6
        for fd in (cable.board_fd, cable.host_fd, cable.wake_fd):
            os.close(fd)

    def _send(self, reply: Reply) -> None:
        if self._cable is not None:
            with suppress(BlockingIOError):  # a UART talks on when nobody listens
                os.write(self._cable.board_fd, self._garble(reply.encode()))

    def _garble(self, data: bytes) -> bytes:
        if not self.noise or self._random.random() >= NOISE_RATE:
            return data
        at = self._random.randrange(len(data))
        head, byte, tail = data[:at], data[at], data[at + 1 :]
        flipped = head + bytes([byte ^ 1 << self._random.randrange(8)]) + tail
        padded = head + self._random.randbytes(3) + data[at:]
        return self._random.choice([flipped, padded, head + tail, head, b""])
