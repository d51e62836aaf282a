"""The steps from a measured spectrum to what the members see. A model stores its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ess_models.binning import Binning, Floats
from ess_models.errors import InputError

# Each name removes the overall intensity, so fractions and percent are the same to a model.
Name = Literal["ratio", "log", "snv"]
REFERENCE_NM = 650.0
LEAST_SCALE = 1e-12  # of the spectrum's length; anything less is rounding
LOG_FLOOR = 0.01  # of the reference: noise can take the bottom of a blood band below zero


@dataclass(frozen=True, eq=False)
class Preprocessing:
    name: Name
    axis: Floats  # bin centres, rising within a channel
    channels: tuple[tuple[str, int], ...]  # each one's name and number of points, in order

    @cached_property
    def spans(self) -> dict[str, slice]:
        stops = np.cumsum([points for _, points in self.channels]).tolist()
        return {
            name: slice(stop - points, stop)
            for (name, points), stop in zip(self.channels, stops, strict=True)
        }

    @cached_property
    def reference(self) -> int:
        """The bin that `ratio` and `log` divide by."""
        return int(abs(self.axis - REFERENCE_NM).argmin())

    def bin(self, spectra: Floats, axis: Floats, channels: NDArray[np.str_]) -> Floats:
        """Smooth and resample a table's spectra onto the model's axis."""
        parts = []
        for name, span in self.spans.items():
            columns = np.flatnonzero(channels == name)
            if not len(columns):
                raise InputError(
                    f"it lacks the model's channel {name!r}"
                    if name
                    else "its columns name channels, and the model has none"
                )
            binning = Binning.between(axis[columns], self.axis[span])
            parts.append(Binning(columns[binning.index], binning.weights)(spectra))
        return np.hstack(parts)

    @np.errstate(all="ignore")
    def normalise(self, binned: Floats) -> Floats:
        """As shown to people. A spectrum that has no scale becomes NaN."""
        if self.name == "snv":
            return np.hstack([_snv(binned[:, span]) for span in self.spans.values()])
        return _divided(binned, binned[:, [self.reference]], binned)

    def features(self, binned: Floats) -> Floats:
        """As the members see them. A row is all finite or all NaN."""
        features = self.normalise(binned)
        features[~np.isfinite(features).all(axis=1)] = np.nan
        return np.log(np.maximum(features, LOG_FLOOR)) if self.name == "log" else features


def _snv(spectra: Floats) -> Floats:
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    return _divided(centred, np.sqrt(np.mean(centred**2, axis=1, keepdims=True)), spectra)


def _divided(values: Floats, scale: Floats, spectra: Floats) -> Floats:
    least = LEAST_SCALE * np.linalg.norm(spectra, axis=1, keepdims=True)
    return np.asarray(values / np.where(scale > least, scale, np.nan))
