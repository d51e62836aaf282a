"""A model's answers on a cohort, by the daemon's own rule."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ess_models.binning import Floats
from ess_models.cohort import Cohort
from ess_models.decision import MAX_LOOKS, Look, decide, probability_of
from ess_models.errors import InputError
from ess_models.members import distances_from
from ess_models.model import Model
from ess_models.training.instrument import through_instrument
from ess_models.training.layout import is_reflectance
from ess_models.wording import listed


def predict_lesions(model: Model, cohort: Cohort) -> pd.DataFrame:
    """A row a lesion, in the cohort's order.

    Columns: patient, lesion, verdict, probability, reason (blank if definite), looks (how many were
    used) and final. A lesion with only unfamiliar looks has no probability in the daemon; here it
    gets its first look's, so that every lesion can be ranked.
    """
    looks: list[list[Look]] = [[] for _ in cohort.first_rows]
    for lesion, look in zip(cohort.lesions.tolist(), score_looks(model, cohort), strict=True):
        looks[lesion].append(look)
    answers = pd.DataFrame(
        [_answer(model, each) for each in looks],
        columns=["verdict", "probability", "reason", "looks", "final"],
    )
    names = cohort.rows[["patient", "lesion"]].iloc[cohort.first_rows].reset_index(drop=True)
    return names.join(answers)


@np.errstate(all="ignore")
def score_looks(model: Model, cohort: Cohort) -> list[Look]:
    features = _features(model, cohort)
    scores, unfamiliar = model.ensemble.score(features), model.familiarity.unfamiliar(features)
    return list(map(Look, scores.tolist(), unfamiliar.tolist()))


@np.errstate(all="ignore")
def region_scores(model: Model, cohort: Cohort) -> pd.DataFrame:
    """A row a lesion and a column a region, headed `330-760`: its SVM's mean margin on the looks.

    A margin above 0 is a vote for neoplasia.
    """
    margins = pd.DataFrame(
        distances_from(model.regions, _features(model, cohort)),
        columns=[f"{low:g}-{high:g}" for low, high in model.about.regions],
    )
    counted = margins.groupby(cohort.lesions).cumcount().to_numpy() < MAX_LOOKS
    return margins[counted].groupby(cohort.lesions[counted]).mean()


def as_measured(cohort: Cohort, seed: int = 0) -> Cohort | None:
    """The cohort with an instrument's noise, blur and intensity; None if it is not reflectance."""
    if not is_reflectance(cohort):
        return None
    rng = np.random.default_rng([seed, 1])  # not the stream that training with this seed draws
    return replace(cohort, spectra=through_instrument(cohort.spectra, cohort.axis, rng))


def _features(model: Model, cohort: Cohort) -> Floats:
    try:
        binned = model.preprocessing.bin(cohort.spectra, cohort.axis, cohort.channels)
    except InputError as error:
        raise InputError(
            f"{listed(dict.fromkeys(cohort.files))}, header row: {error}. Give spectra that span "
            "the model's axis in the same unit, or train a model on this axis."
        ) from None
    return model.preprocessing.features(binned)


def _answer(model: Model, looks: list[Look]) -> tuple[str, float, str, int, bool]:
    for used in range(1, len(looks) + 1):
        verdict, reason, probability, final = decide(model, looks[:used])
        if final:
            break
    if probability is None:
        score = looks[0].score
        probability = probability_of(score) if np.isfinite(score) else model.about.prevalence
    return verdict, probability, reason or "", used, final
