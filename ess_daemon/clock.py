"""Ages that survive a restart, a suspend and a jump of the wall clock."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@cache
def _machine_boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]


@dataclass(frozen=True, slots=True)
class Moment:
    machine_boot: str
    uptime_s: float  # counts through a suspend, and is never set
    wall_s: float

    def since(self, earlier: "Moment") -> float:
        """Seconds passed. Across a reboot only the wall clock is left to ask."""
        if self.machine_boot == earlier.machine_boot:
            return self.uptime_s - earlier.uptime_s
        return self.wall_s - earlier.wall_s if self.wall_s > earlier.wall_s else float("inf")


def now() -> Moment:
    return Moment(_machine_boot(), time.clock_gettime(time.CLOCK_BOOTTIME), time.time())
