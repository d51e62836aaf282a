"""Fitting the `unfamiliar` check: how far a spectrum may lie from those seen in training."""

import numpy as np

from ess_models.binning import Floats, Ints
from ess_models.members import Familiarity
from ess_models.training.base import Folds, in_row_order

_MAX_POINTS = 48  # neighbours are averaged: foreign matter differs broadly, and noise does not
_SHAPE_COMPONENTS = 5
_COVERED = 0.99
_HEADROOM = 1.5  # on squared lengths, since new patients vary more than a small cohort shows


def fit_familiarity(features: Floats, groups: Ints, folds: Folds) -> Familiarity:
    """Limits come from held-out patients: a cohort always fits its own components too well."""
    points = features.shape[1]
    run = np.arange(points) // -(-points // _MAX_POINTS)
    averaging = np.eye(run[-1] + 1)[run] / np.bincount(run)
    lengths = [
        _whiten(features[train], groups[train], averaging).lengths(features[held])
        for train, held in folds
    ]
    limits = _HEADROOM * np.quantile(in_row_order(folds, lengths), _COVERED, axis=0)
    shape_radius, residual_radius = np.sqrt(np.maximum(limits, 1))
    whole = _whiten(features, groups, averaging)
    return Familiarity(whole.shape / shape_radius, whole.residual / residual_radius)


def _whiten(features: Floats, groups: Ints, averaging: Floats) -> Familiarity:
    coarse = features @ averaging
    variance, directions = np.linalg.eigh(np.cov(coarse.T))
    variance, directions = variance[::-1], directions[:, ::-1]
    # The smallest variances are underestimates, or zero by construction, so they get a floor.
    trusted = min(len(variance) * 3 // 4, len(variance) - 2, len(np.unique(groups)))
    floor = max(variance[trusted], 1e-9 * variance[0], 1e-18)
    weights = directions / np.sqrt(np.maximum(variance, floor))
    planes = np.column_stack([(averaging @ weights).T, -coarse.mean(axis=0) @ weights])
    leading = min(_SHAPE_COMPONENTS, len(variance) // 2)
    return Familiarity(planes[:leading], planes[leading:])
