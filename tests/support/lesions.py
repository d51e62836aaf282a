"""Small tables of lesions, for tests of evaluation."""

from pathlib import Path

import numpy as np
import pandas as pd

from ess_models.evaluation.predictions import Predictions
from ess_models.rows import join_tables
from ess_models.tables import Table


def rows_of(**columns):
    """Unless told otherwise, each row is a lesion and each lesion a patient."""
    count = len(next(iter(columns.values())))
    text = pd.DataFrame({"patient": range(count), "lesion": range(count)} | columns).astype(str)
    return join_tables([Table(Path("t.csv"), text.set_axis(range(2, count + 2)), None, [], ".")])


def predictions_of(y, call, probability=None, **columns):
    y = np.array(y)
    rows = rows_of(**{"label": np.where(y, "adenoma", "hyperplastic")} | columns)
    probability = np.full(len(y), np.nan) if probability is None else np.array(probability)
    return Predictions(rows, y, np.array(call), probability)
