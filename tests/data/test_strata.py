"""Splits, folds and subsamples draw within the strata of any type of outcome."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from reportgen.data.options import SplitOptions
from reportgen.data.rows import Rows
from reportgen.data.samples.folds import with_folds
from reportgen.data.samples.splits import split_rows
from reportgen.data.samples.subsampling import subsample


@dataclass(frozen=True)
class ThreeClasses:
    outcome_type = "multiclass"
    classes: np.ndarray

    def take(self, index):
        return ThreeClasses(self.classes[index])

    def strata(self):
        return self.classes


ROWS = Rows(pd.DataFrame(index=range(600)), ThreeClasses(np.repeat([0, 1, 2], [400, 160, 40])), *np.ones((2, 600)))
GROUPS = pytest.mark.parametrize("group", [None, np.arange(600) // 2], ids=["rows", "groups"])


def class_sizes(rows):
    return np.bincount(rows.target.classes, rows.count).tolist()


@GROUPS
def test_a_split_holds_out_the_same_share_of_each_class(group):
    samples, _ = split_rows(replace(ROWS, group=group), None, SplitOptions(test=0.25), True, 1)
    assert class_sizes(samples["test"]) == [100, 40, 10]


@GROUPS
def test_each_fold_has_the_same_share_of_each_class(group):
    rows = with_folds(replace(ROWS, group=group), 1)
    assert [class_sizes(rows.take(np.flatnonzero(rows.fold == fold))) for fold in range(10)] == [[40, 16, 4]] * 10


def test_a_subsample_favours_rare_classes_and_keeps_their_weights():
    rows = subsample(ROWS, 150, 1)
    assert class_sizes(rows) == [50, 50, 40]
    assert np.bincount(rows.target.classes, rows.mass) == pytest.approx([400, 160, 40])
