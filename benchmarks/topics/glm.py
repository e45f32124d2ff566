"""A large GLM beside statsmodels, and the whole heart study beside R Markdown. All are whole processes."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Bench, Line, build, in_turns, process

CASES = """
import sys, numpy as np, pandas as pd
random = np.random.default_rng(0)
values = random.normal(size=(30, 1_000_000))
event = random.normal(0, 0.2, 30) @ values + random.logistic(size=1_000_000) > 2.5
frame = pd.DataFrame(values.T, columns=[f"x{place}" for place in range(30)], copy=False)
"""
OURS = """
from reportgen.data.rows import Rows
from reportgen.data.targets import BinaryTarget
from reportgen.models.glm import Glm
Glm().fit(Rows(frame, BinaryTarget(event), np.ones(len(event)), np.ones(len(event))), list(frame), 0)
"""
THEIRS = """
from statsmodels.genmod.api import GLM, families
from statsmodels.tools import add_constant
GLM(event.astype(float), add_constant(frame), families.Binomial()).fit().bse
"""
SAVED = "frame.assign(y=event).to_parquet(sys.argv[1])"
FOUR_MODELS = """
data = { path = "large.parquet", target = "y" }
models.logit = { kind = "glm" }
models.probit = { kind = "glm", link = "probit" }
models.cloglog = { kind = "glm", link = "cloglog" }
models.selected = { kind = "glm", select = "bic" }
"""
RENDER = "given <- commandArgs(TRUE); rmarkdown::render(given[1], params = list(data = given[2]))"


def measure(bench: Bench) -> Iterator[Line]:
    men = bench.shared / "data" / "wcgs.csv"
    commands = [build(bench, Path(__file__).parents[1] / "heart.toml", men)]
    if shutil.which("Rscript"):
        commands.append(
            ["Rscript", "-e", RENDER, shutil.copy(bench.shared / "baselines" / "wcgs.Rmd", bench.scratch), men]
        )
    ours, *theirs = in_turns(bench, *(partial(process, command) for command in commands))
    yield Line("Heart study: four models and 200 bootstrap refits", ours, *(["R Markdown", *theirs] if theirs else []))

    ours, peer = in_turns(bench, *(partial(process, [sys.executable, "-c", CASES + fit]) for fit in (OURS, THEIRS)))
    yield Line("GLM on 1,000,000 x 30, with making the data", ours, "statsmodels", peer)

    spec, data = bench.scratch / "large.toml", bench.scratch / "large.parquet"
    spec.write_text(FOUR_MODELS)
    process([sys.executable, "-c", CASES + SAVED, data])
    [pack] = in_turns(bench, partial(process, build(bench, spec, data)))
    yield Line("Pack of four GLMs on 1,000,000 x 30, one with selection", pack)
