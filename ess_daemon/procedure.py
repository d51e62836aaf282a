"""Procedures, lesions and looks: the state machine, with no I/O."""

from dataclasses import dataclass, replace
from typing import Self

from ess_daemon.clock import Moment


@dataclass(frozen=True, slots=True)
class TakenLook:
    seq: int
    score: float | None  # None without a model
    unfamiliar: bool


@dataclass(frozen=True, slots=True)
class Procedure:
    """Immutable, so that a step counts only once the journal has taken it."""

    number: int
    patient: str
    active: Moment  # of the latest press or calibration
    basis: str  # the mode and model that the looks were scored under
    calibration: int | None = None
    calibrated_at: Moment | None = None
    unconfirmed: bool = False
    lesion: int = 0  # the latest to be pressed on
    lesion_open: bool = False
    highest_lesion: int = 0  # corrections can take numbers too
    promised: int | None = None  # described before its first press, and passed over since
    looks: tuple[TakenLook, ...] = ()  # of `lesion`

    @property
    def coming_lesion(self) -> int:
        return self.lesion if self.lesion_open else self.promised or self.highest_lesion + 1

    def pressed(self, now: Moment) -> Self:
        """A press on tissue, which opens a lesion if none is open."""
        if self.lesion_open:
            return replace(self, active=now)
        number = self.coming_lesion
        opened = replace(self, active=now, lesion=number, lesion_open=True, looks=(), promised=None)
        return replace(opened, highest_lesion=max(self.highest_lesion, number))

    def looked(self, looks: tuple[TakenLook, ...], final: bool) -> Self:
        return replace(self, looks=looks, lesion_open=not final)

    def lesion_closed(self) -> Self:
        return replace(self, lesion_open=False)

    def rebased(self, basis: str) -> Self:
        """Looks under one model or mode cannot be pooled with looks under another."""
        return replace(self, basis=basis, lesion_open=False)

    def calibrated(self, calibration: int, now: Moment) -> Self:
        # If this may be the next patient, it is not the last one's lesion.
        known = self.lesion_closed() if self.unconfirmed else self
        return replace(known, calibration=calibration, calibrated_at=now, active=now)

    def uncalibrated(self) -> Self:
        return replace(self, calibration=None)

    def left_idle(self) -> Self:
        """After a long pause the next press may be on the next patient."""
        return replace(self, calibration=None, unconfirmed=True)

    def confirmed(self, patient: str, now: Moment) -> Self:
        return replace(self, patient=patient, unconfirmed=False, active=now)

    def without(self, seqs: list[int]) -> Self:
        """After answers were voided or moved away.

        Taking back the latest looks restores an earlier state. Any other subset might pool to a
        verdict that the next look does not share, so it closes the lesion.
        """
        kept = tuple(look for look in self.looks if look.seq not in seqs)
        is_earlier_state = kept == self.looks[: len(kept)]
        return replace(self, looks=kept, lesion_open=self.lesion_open and is_earlier_state)

    def received(self, lesion: int) -> Self:
        """After answers were moved into one of this procedure's lesions, or a new one."""
        still_open = self.lesion_open and lesion != self.lesion
        highest = max(self.highest_lesion, lesion)
        # A move takes the lowest free number, so it skips one only if that one is described.
        promised = self.highest_lesion + 1 if lesion > self.highest_lesion + 1 else self.promised
        promised = None if promised == lesion else promised
        return replace(self, highest_lesion=highest, lesion_open=still_open, promised=promised)
