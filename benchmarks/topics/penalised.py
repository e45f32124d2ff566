"""Fitting the elastic net and MARS, beside R's glmnet and earth when Rscript is on the path.

Both sides start from a data frame in memory, and are timed on their second call.
"""

import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from timing import Bench, Line, call, in_turns, printed

from reportgen.data.rows import Rows
from reportgen.data.targets import BinaryTarget
from reportgen.models.elastic_net import ElasticNet
from reportgen.models.mars import Mars
from reportgen.workers import working

FOLDS = 5
R_TIMER = """
suppressMessages(library({package})); d <- read.csv(commandArgs(TRUE), stringsAsFactors = TRUE)
fit <- function() suppressWarnings({call}); invisible(fit()); cat(system.time(fit())[["elapsed"]])
"""
FITS = {
    "cross-validated lasso": (
        ElasticNet(l1_ratio=1),
        "glmnet",
        f'cv.glmnet(model.matrix(y ~ ., d)[, -1], d$y, family = "binomial", nfolds = {FOLDS})',
    ),
    "MARS of degree 2": (Mars(degree=2), "earth", "earth(y ~ ., d, degree = 2, glm = list(family = binomial))"),
}


def _studies(bench: Bench) -> Iterator[tuple[str, pd.DataFrame]]:
    heart = pd.read_csv(bench.shared / "data" / "wcgs.csv").dropna()
    yield "heart", heart.drop(columns=["chd", "typechd", "timechd", "behave"]).assign(y=1 * (heart.chd == "yes"))
    adult = pd.read_csv(bench.shared / "data" / "adult.csv.gz").dropna()
    income = adult.pop("if_above_50K")
    yield "adult", adult.assign(y=1 * (income != income.iloc[0]))


def measure(bench: Bench) -> Iterator[Line]:
    for name, study in _studies(bench):
        study.to_csv(path := bench.scratch / f"{name}.csv", index=False)
        features = [each for each in study if each != "y"]
        frame = study.astype({each: float if study[each].dtype.kind in "if" else "category" for each in features})
        rows = Rows(frame, BinaryTarget(study.y.to_numpy(bool)), np.ones(len(study)), np.ones(len(study)), folds=FOLDS)
        for work, (model, package, r_call) in FITS.items():
            timers = [partial(call, partial(model.fit, rows, features, 1))]
            if shutil.which("Rscript"):
                timers.append(partial(printed, ["Rscript", "-e", R_TIMER.format(package=package, call=r_call), path]))
            with working(jobs=1):
                ours, *theirs = in_turns(bench, *timers)
            yield Line(f"{work}, {len(study):,} {name} rows", ours, *([package, *theirs] if theirs else []))
