"""The real firmware under simavr: building it, stepping it, and putting it on a pty."""

import os
import re
import select
import shutil
import subprocess
import threading
import tty
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "drivers" / "firmware"
SIMAVR_HEADERS = Path("/usr/include/simavr")
CYCLES_PER_US = 16
PEDAL_PINS = {"measure": 2, "next_lesion": 3}
TRIGGER_PIN, LAMP_PIN, SHUTTER_PIN = 4, 5, 6
UNDRIVEN = 2


def require_tools():
    if all(map(shutil.which, ["avr-gcc", "cc", "make"])) and SIMAVR_HEADERS.is_dir():
        return
    give_up = pytest.fail if "CI" in os.environ else pytest.skip
    give_up("the firmware's tests need gcc, gcc-avr, avr-libc and libsimavr-dev")


def build_firmware(folder, **config):
    """Build a copy with these lines of config.h changed. Returns the finished make."""
    require_tools()
    source = shutil.copytree(SOURCE, folder / "source", ignore=shutil.ignore_patterns("build"))
    text = (source / "config.h").read_text()
    for name, value in config.items():
        text, found = re.subn(rf"#define {name} \d+", f"#define {name} {value}", text)
        assert found == 1
    (source / "config.h").write_text(text)
    return subprocess.run(["make", "-C", source, f"BUILD={folder}"], capture_output=True, text=True)


def build_simulator(folder, **config):
    """Returns the command that runs the firmware."""
    made = build_firmware(folder, **config)
    assert made.returncode == 0, made.stderr
    source = Path(__file__).with_name("avr_harness.c")
    harness = folder / "harness"
    subprocess.run(
        ["cc", "-O2", "-I", SIMAVR_HEADERS, source, "-lsimavr", "-o", harness], check=True
    )
    return [harness, folder / "firmware.elf"]


class Chip:
    """The microcontroller, whose time passes only on an order. avr_harness.c lists the orders."""

    def __init__(self, command):
        self.cycle = 0
        self.changes = []  # (pin, level, cycle)
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.__exit__(*error)

    def do(self, *orders):
        """Returns what the firmware sent meanwhile."""
        self._process.stdin.write("\n".join([*orders, "sync 0\n"]))
        self._process.stdin.flush()
        sent = bytearray()
        for line in self._process.stdout:
            name, which, level, cycle = line.split()
            if name == "now":
                self.cycle = int(cycle)
                return bytes(sent)
            if name == "byte":
                sent.append(int(which))
            else:
                self.changes.append((int(which), int(level), int(cycle)))
        raise AssertionError("the firmware crashed")

    def send(self, data, then_us=500):
        return self.do(*(f"byte {byte}" for byte in data), f"run {then_us}")

    def cycles(self, pin, level):
        return [cycle for *change, cycle in self.changes if change == [pin, level]]


class FirmwareController:
    """The firmware on a pty, driving `pins` as EmulatedController does.

    Each command is followed by `settle_us` of the chip's time. Pin events are timed on the chip's
    clock, or, given `clock_ns`, on that clock, with a command's first event happening now.
    """

    def __init__(self, command, pins, link, settle_us=500, clock_ns=None):
        self._command, self._pins, self._link = command, pins, link
        self._settle_us, self._clock_ns = settle_us, clock_ns
        self._shutter_open = False
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._chip = Chip(self._command)
        self._chip.do("run 60000")  # until it has seen that the pedals are up
        self._board_fd, self._host_fd = os.openpty()
        self._stop_fd = os.eventfd(0)
        tty.setraw(self._host_fd)
        self._link.symlink_to(os.ttyname(self._host_fd))
        self._thread.start()
        return self

    def __exit__(self, *error):
        os.eventfd_write(self._stop_fd, 1)
        self._thread.join()
        self._chip.__exit__(*error)
        for fd in (self._board_fd, self._host_fd, self._stop_fd):
            os.close(fd)

    def press(self, pedal="measure"):
        pin = PEDAL_PINS[pedal]
        self._step(self._chip.do, f"ground {pin}", "run 5000", f"lift {pin}", "run 55000")

    def reset(self):
        self._step(self._chip.do, "reset 0", "run 60000")

    def skip(self, us):
        self._step(self._chip.do, f"run {us}")

    def _serve(self):
        while self._stop_fd not in select.select([self._board_fd, self._stop_fd], [], [])[0]:
            self._step(self._answer, os.read(self._board_fd, 4096))

    def _answer(self, data):
        sent = self._chip.send(data, self._settle_us)
        while more := self._chip.do("run 150"):  # replies to a run of commands queue up
            sent += more
        return sent

    def _step(self, act, *args):
        with self._lock:
            changes = self._chip.changes
            changes.clear()
            sent = act(*args)
            offset_ns = 0
            if self._clock_ns and changes:
                offset_ns = self._clock_ns() - changes[0][2] * 1000 // CYCLES_PER_US
            # Edges go last, as the Pins protocol promises.
            for pin, level, cycle in sorted(changes, key=lambda c: c[0] == TRIGGER_PIN):
                self._drive(pin, level == 1, cycle * 1000 // CYCLES_PER_US + offset_ns)
            os.write(self._board_fd, sent)

    def _drive(self, pin, high, at_ns):
        if pin == SHUTTER_PIN and high != self._shutter_open:
            self._shutter_open = high
            self._pins.shutter(high, at_ns)
        elif pin == LAMP_PIN and high:
            self._pins.flash(at_ns)
        elif pin == TRIGGER_PIN and high:
            self._pins.edge(at_ns)
