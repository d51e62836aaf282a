"""The bench's time: the real clock, or one that jumps ahead instead of waiting."""

import threading
import time

# A sleep ends up to this late, which a real device's frame would not.
_OVERSLEEP_NS = 150_000


class Clock:
    real_time = True

    def now_ns(self) -> int:
        return time.monotonic_ns()

    def wait_until(self, at_ns: int) -> None:
        if (asleep_ns := at_ns - time.monotonic_ns() - _OVERSLEEP_NS) > 0:
            time.sleep(asleep_ns / 1e9)
        while time.monotonic_ns() < at_ns:
            pass

    def await_change(self, changed: threading.Condition, deadline_ns: int) -> None:
        changed.wait((deadline_ns - time.monotonic_ns()) / 1e9)


class VirtualClock(Clock):
    """Moves only when a device waits, so the load on the machine cannot change any outcome."""

    real_time = False

    def __init__(self) -> None:
        self._now_ns = 1_000_000_000

    def now_ns(self) -> int:
        return self._now_ns

    def wait_until(self, at_ns: int) -> None:
        self._now_ns = max(self._now_ns, at_ns)

    def await_change(self, changed: threading.Condition, deadline_ns: int) -> None:
        # An edge comes before the controller's acknowledgement, so none can still be on its way.
        self.wait_until(deadline_ns)
