"""USB foot pedals, which look like keyboards, read through evdev."""

import itertools
import os
import selectors
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from ess_drivers.frames import Pedal, Press

if TYPE_CHECKING:  # evdev brings asyncio, which a cart without USB pedals should not pay for
    from evdev import InputDevice

SYSFS = Path("/sys/class/input")
RESCAN_S = 0.5
# A press must follow this much quiet, so that bounce, a chord of keys and an echo on a second
# node each count once.
HOLD_OFF_NS = 100_000_000
_USB_BUS = "0003"
_EV_KEY = 1
_KEY_DOWN = 1


@dataclass(frozen=True)
class InputNode:
    """One event node of a USB device that has keys or buttons."""

    path: Path
    name: str
    usb_id: str
    usb_port: str


def list_input_nodes(sysfs: Path = SYSFS) -> list[InputNode]:
    """Every node that could be a pedal, keyboards and mice among them. Opens none."""
    nodes = []
    for event in sorted(sysfs.glob("event*")):
        facts = ("id/bustype", "id/vendor", "id/product", "capabilities/key", "name", "phys")
        try:
            bus, vendor, product, keys, name, phys = (
                (event / "device" / fact).read_text(errors="replace").strip() for fact in facts
            )
        except OSError:  # unplugged meanwhile
            continue
        if bus == _USB_BUS and keys != "0":
            path = Path("/dev/input", event.name)
            nodes.append(InputNode(path, name, f"{vendor}:{product}", phys.partition("/")[0]))
    return nodes


def _key_code(name: str) -> int:
    from evdev.ecodes import ecodes

    if not name.startswith(("KEY_", "BTN_")) or name not in ecodes:
        raise ValueError('not the name of a key; write one such as "KEY_B" or "BTN_LEFT"')
    return int(ecodes[name])


class PedalSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    usb_id: str = Field(pattern=r"^[0-9a-fA-F]{4}:[0-9a-fA-F]{4}$")  # vendor:product, as in lsusb
    action: Pedal = "measure"
    key: str | None = None  # tells the pedals of one unit apart; by default any key counts
    usb_port: str | None = None  # tells two units of one make apart

    @field_validator("key")
    @classmethod
    def _is_a_key(cls, name: str | None) -> str | None:
        if name is not None:
            _key_code(name)
        return name

    def owns(self, node: InputNode) -> bool:
        return node.usb_id == self.usb_id.lower() and self.usb_port in (None, node.usb_port)

    def hears(self, code: int) -> bool:
        return self.key is None or _key_code(self.key) == code


def _distinct(pedals: Sequence[PedalSettings]) -> Sequence[PedalSettings]:
    for one, other in itertools.combinations(pedals, 2):
        if (
            one.usb_id.lower() == other.usb_id.lower()
            and not (one.usb_port and other.usb_port and one.usb_port != other.usb_port)
            and not (one.key and other.key and not other.hears(_key_code(one.key)))
        ):
            raise ValueError(
                f"one press of {one.usb_id} would count for two pedals; "
                "give each its own `key` or `usb_port`"
            )
    return pedals


PedalList = Annotated[list[PedalSettings], AfterValidator(_distinct)]  # for a config's field


def _open_grabbed(path: Path) -> "InputDevice":
    """Grabbed, so that a press types nothing into whichever window has the focus."""
    from evdev import InputDevice

    device = InputDevice(path)
    try:
        device.grab()
    except OSError:
        device.close()
        raise
    return device


class UsbPedals:
    """Reads every node of each pedal, as only one may be live. Calls back from its own thread."""

    def __init__(
        self,
        settings: Sequence[PedalSettings],
        on_press: Callable[[Press], None],
        sysfs: Path = SYSFS,
        clock_ns: Callable[[], int] = time.monotonic_ns,
    ) -> None:
        self._pedals = _distinct(settings)
        self._on_press = on_press
        self._sysfs = sysfs
        self._clock_ns = clock_ns
        self._devices: dict[InputNode, InputDevice] = {}
        self._listed: set[Path] | None = None
        self._missing: list[str] = []
        self._quiet_from_ns = dict.fromkeys(settings, 0)
        self._thread = threading.Thread(target=self._serve, name="pedals", daemon=True)

    def __enter__(self) -> Self:
        self._stop_fd = os.eventfd(0)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._stop_fd, selectors.EVENT_READ)
        self._scan()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        os.eventfd_write(self._stop_fd, 1)
        self._thread.join()
        for node in list(self._devices):
            self._drop(node)
        self._selector.close()
        os.close(self._stop_fd)

    def missing(self) -> list[str]:
        """A sentence for each pedal that cannot be heard, with the mend."""
        return self._missing

    def _serve(self) -> None:
        while True:
            for ready, _ in self._selector.select(RESCAN_S if self._pedals else None):
                if ready.fd == self._stop_fd:
                    return
                self._read(ready.data)
            self._scan()

    def _scan(self) -> None:
        listed = set(self._sysfs.glob("event*"))
        if listed == self._listed and not self._missing:
            return
        self._listed = listed
        nodes = list_input_nodes(self._sysfs)
        missing = []
        for pedal in self._pedals:
            own = [node for node in nodes if pedal.owns(node)]
            problems = [problem for node in own if (problem := self._attach(node))]
            if problems or not own:
                problem = problems[0] if own else "is absent. Plug it in"
                missing.append(f"The {pedal.action} pedal {pedal.usb_id} {problem}.")
        self._missing = missing

    def _attach(self, node: InputNode) -> str | None:
        if node not in self._devices:
            try:
                self._devices[node] = _open_grabbed(node.path)
            except PermissionError:
                return f"may not be read at {node.path}. Add a udev rule for it"
            except OSError as error:
                return f"cannot be taken at {node.path} ({error.strerror}). Stop what holds it"
            self._selector.register(self._devices[node], selectors.EVENT_READ, node)
        return None

    def _drop(self, node: InputNode) -> None:
        device = self._devices.pop(node)
        self._selector.unregister(device)
        device.close()
        self._listed = None  # it may be back already, under the same name

    def _read(self, node: InputNode) -> None:
        now_ns = self._clock_ns()  # the events' own times are on the wall clock
        try:
            keys = [event for event in self._devices[node].read() if event.type == _EV_KEY]
        except BlockingIOError:
            return
        except OSError:
            self._drop(node)
            return
        for event, pedal in itertools.product(keys, self._pedals):
            if pedal.owns(node) and pedal.hears(event.code):
                if event.value == _KEY_DOWN and now_ns >= self._quiet_from_ns[pedal]:
                    self._on_press(Press(pedal.action, now_ns))
                self._quiet_from_ns[pedal] = now_ns + HOLD_OFF_NS
