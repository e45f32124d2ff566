"""The 64-32 network on the 45,342 loans: an epoch beside scikit-learn's, and SHAP values for 500 of its cases."""

import sys
import tomllib
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from timing import Bench, Cost, Line, build, call, in_turns, printed, process

from reportgen.api.job import plan_job
from reportgen.engine.plan import Plan
from reportgen.evaluations.evidence import Scored
from reportgen.features.matrices import Scaled

SPEC = Path(__file__).parents[2] / "specs" / "network.toml"
EPOCHS = 20
FRESH = f"import sys; sys.path += {[*map(str, Path(__file__).parents[:2])]}; import network; network.explain_once()"


def planned(data: Path, epochs: int) -> Plan:
    spec = tomllib.loads(SPEC.read_text(encoding="utf-8"))
    for name in ("plain", "regularised"):
        spec["models"][name]["epochs"] = epochs
    return plan_job(spec, data, None, ())


def per_epoch(fit: Callable[[], object]) -> Cost:
    return Cost(call(fit).seconds / EPOCHS)


def measure(bench: Bench) -> Iterator[Line]:
    from sklearn.neural_network import MLPClassifier

    data = bench.shared / "data" / "loan_data.csv.gz"
    plan = planned(data, EPOCHS)
    rows, pipelines = plan.dataset.reference.rows, {each.name: each for each in plan.pipelines}
    # The peer is spared the encoding and the learning curves, and has the same share set aside.
    kept = np.random.default_rng(1).permutation(len(rows.count))[: round(0.9 * len(rows.count))]
    inputs = Scaled.learn(pipelines["plain"].features, rows, "minmax")(rows.frame)[kept]
    peer = MLPClassifier((64, 32), batch_size=256, learning_rate_init=0.005, max_iter=EPOCHS, n_iter_no_change=EPOCHS)
    with warnings.catch_warnings(action="ignore"):
        plain, regularised, double, single = in_turns(
            bench,
            *(partial(per_epoch, partial(pipelines[name].fit, rows, 1)) for name in ("plain", "regularised")),
            *(partial(per_epoch, partial(peer.fit, inputs.astype(kind), rows.outcome[kept])) for kind in "df"),
        )
    yield Line("An epoch of the 64-32 network", plain, "scikit-learn", double)
    yield Line("The same, with the peer in single precision too", plain, "scikit-learn", single)
    yield Line("An epoch with dropout and L2", regularised)
    shap, pack = in_turns(
        bench, partial(printed, [sys.executable, "-c", FRESH, data]), partial(process, build(bench, SPEC, data))
    )
    yield Line("SHAP for 500 cases of the network, first call after import", shap)
    yield Line("specs/network.toml, command line", pack)


def explain_once() -> None:
    """In a process of its own, where any compilation would show."""
    import shap  # noqa: F401

    plan = planned(Path(sys.argv[1]), EPOCHS)
    pairing = next(each for each in plan.pairings if each.model == "regularised" and each.validation)
    scored = Scored.of(pairing, pairing.pipeline.fit(plan.dataset.reference.rows, 1))
    print(call(partial(plan.evaluations["shap"].run, "shap", "shap", [scored], 1)).seconds)
