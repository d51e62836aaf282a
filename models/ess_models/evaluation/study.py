"""The three things that `ess evaluate` can judge: a method, a trained model, a table of answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from ess_models.cohort import Cohort, read_cohort
from ess_models.errors import InputError
from ess_models.evaluation import splits
from ess_models.evaluation.folds import apply_model, cross_validate, refitted_test
from ess_models.evaluation.frozen import unseen_with_classes
from ess_models.evaluation.readers import read_predictions, read_truth
from ess_models.evaluation.results import Evaluation, assess
from ess_models.evaluation.subgroups import find_subgroups
from ess_models.labels import Classes, Names, assign_classes
from ess_models.model import Model
from ess_models.rows import Rows
from ess_models.training.options import TrainOptions

DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Plan:
    """How to hold patients out. At most one of the first four is given."""

    split: str | None = None
    folds: int | None = None
    test: Path | None = None
    test_from: date | None = None
    permutations: int = 0

    def __post_init__(self) -> None:
        if self.split not in (None, "folds", "patient", "centre"):
            raise InputError(f"--split {self.split!r} is unknown. Choose folds, patient or centre.")
        ways = (self.split in ("patient", "centre"), self.test, self.test_from)
        if sum(map(bool, (*ways, self.folds or self.split == "folds"))) > 1:
            raise InputError("Give only one of --split, --folds, --test and --test-from.")

    def divide(self, cohort: Cohort, classes: Classes, seed: int) -> splits.Split:
        if self.test:
            return splits.fixed_test(cohort, self.test)
        if self.test_from:
            return splits.from_date(cohort, self.test_from)
        if self.split == "patient":
            return splits.by_patient(cohort)
        if self.split == "centre":
            return splits.by_centre(cohort)
        folds = self.folds or int(np.clip(cohort.groups.max() + 1, 2, DEFAULT_FOLDS))
        return splits.k_fold(cohort, classes.y, folds, seed)


@dataclass(frozen=True)
class Study:
    tables: Sequence[Path]
    positive: Names = None
    negative: Names = None
    by: Sequence[str] = ()
    seed: int = 0
    tell: Callable[[str], None] = print

    def of_method(self, options: TrainOptions, plan: Plan) -> Evaluation:
        # The test table is read with the others, so that rows copied between them are found.
        whole = read_cohort([*self.tables, *filter(None, [plan.test])])
        cohort, classes = assign_classes(whole, self.positive, self.negative)
        self._begin(cohort, classes)
        split = plan.divide(cohort, classes, self.seed)
        held_out = cross_validate(cohort, classes, split, options)
        predictions, test = held_out.predictions, None
        if plan.permutations:
            test = refitted_test(cohort, classes, split, options, predictions, plan.permutations)
        results = assess(
            predictions,
            classes,
            by=self.by,
            seed=self.seed,
            permutation=test,
            through_instrument=held_out.through_instrument,
            trained_on_simulated=cohort.simulated,
        )
        design = {
            "Method": f"{options.method}, preprocessing {options.preprocess}, aiming to reject "
            f"{options.reject_rate:.0%} of first looks; seed {options.seed}",
            "Held out": f"{split.description}; every choice and threshold is made without them",
        }
        return Evaluation(predictions, results, _about(cohort, classes) | design, cohort.notes)

    def of_model(self, path: Path) -> Evaluation:
        model = Model.load(path)
        cohort, classes = unseen_with_classes(model, read_cohort(self.tables))
        self._begin(cohort, classes)
        held_out = apply_model(model, cohort, classes, self.seed)
        results = assess(
            held_out.predictions,
            classes,
            by=self.by,
            seed=self.seed,
            through_instrument=held_out.through_instrument,
            trained_on_simulated=model.simulated,
        )
        design = _about(cohort, classes) | {
            "Model": f"{path} ({model.id}, {model.about.method}), which saw none of these patients"
        }
        return Evaluation(held_out.predictions, results, design, cohort.notes)

    def of_predictions(self, path: Path) -> Evaluation:
        truth = read_truth(self.tables)
        kept, classes = assign_classes(truth, self.positive, self.negative)
        self._begin(kept, classes)
        predictions = read_predictions(path, truth, kept, classes)
        results = assess(predictions, classes, by=self.by, seed=self.seed)
        caution = "Whether the predictor saw these patients in training cannot be checked here."
        design = _about(kept, classes) | {"Predictions": str(path)}
        return Evaluation(predictions, results, design, (*kept.notes, caution))

    def _begin(self, rows: Rows, classes: Classes) -> None:
        self.tell("\n".join([classes.text, *rows.notes]))
        # A wrong column should not come to light only after the folds.
        find_subgroups(rows.subset(rows.first_rows), self.by)


def _about(rows: Rows, classes: Classes) -> dict[str, str]:
    return {"Tables": rows.source, "Classes": classes.text}
