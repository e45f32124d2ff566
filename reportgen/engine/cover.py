"""What speaks of the pack as a whole: page one, the opening of the models, and provenance."""

import platform
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from reportgen import __version__
from reportgen.data.censoring import by_horizon
from reportgen.data.columns import Columns
from reportgen.data.rows import Dataset
from reportgen.data.section import period
from reportgen.draft import Draft
from reportgen.evaluations.common.own_cases import by_shared_sample
from reportgen.evaluations.common.resampled import RESAMPLED
from reportgen.evaluations.evidence import Evidence, Pairing
from reportgen.pipeline.fitting import Pipeline
from reportgen.pipeline.inputs import ACCOUNT_NUMBERS, ModelInputs
from reportgen.results import Cover
from reportgen.runtime.clock import build_time, in_words
from reportgen.spec.parse import Spec
from reportgen.wording import counted, join_words

MOST_HEADLINE_ROWS = 8
LONGEST_LIST = 200  # characters, of the models' names
LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "shap", "matplotlib", "weasyprint")


def provenance(spec: Spec, columns: Columns) -> dict[str, Any]:
    return {
        "built": build_time().isoformat(timespec="seconds"),
        "seed": spec.report.seed,
        "data": [
            {"name": sheet.name, "rows": sheet.rows, "sha256": sheet.sha256, "read_as": sheet.reading}
            for sheet in columns.sheets
        ],
        "versions": {"reportgen": __version__, "Python": platform.python_version()} | _library_versions(),
    }


@cache  # looking up a version parses the package's whole metadata file
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def cover(
    spec: Spec,
    dataset: Dataset,
    evidence: Evidence,
    origin: dict[str, Any],
    corrected: Collection[str],
    own: Sequence[Pairing],
) -> Cover:
    """The `corrected` models have figures from resampling, which replace in-sample ones."""
    report, views = spec.report, evidence.views
    if sum(len(view.scored) for view in views) > MOST_HEADLINE_ROWS:
        views = views[:1]
    shown = [each for model in spec.models for view in views for each in view.scored if each.model == model]
    elsewhere = ["The section on performance has the other samples"] * (len(views) < len(evidence.views))
    replaced = [each.model for each in shown if each.model in corrected and not each.validation]
    bases = [view.basis for view in views]
    if replaced and all(each.validation or each.model in replaced for each in shown):
        bases = [view.sample.basis for view in views]
    if replaced:
        bases.append(f"{'Resampled figures' if len(replaced) < len(shown) else 'Figures'} are corrected for optimism")
    extended, rows = by_shared_sample(own), []
    for each in shown:
        if wider := extended.get((each.model, each.sample.name)):
            rows.append((each.model, wider.sample.name))
            bases.append(f"{wider.subject}: {wider.sample.size}")
        rows.append((each.model, RESAMPLED if each.model in replaced else each.sample.name))
    titles = [model.title or name for name, model in spec.models.items()]
    built, used = datetime.fromisoformat(origin["built"]), dataset.waterfall[-1]
    files = join_words([file["name"] for file in origin["data"]])
    facts = {
        "Model" if len(titles) == 1 else "Models": join_words(titles)
        if len(join_words(titles)) <= LONGEST_LIST
        else counted(len(titles), "model"),
        "Data": f"{files}: {counted(used.rows, 'case')}, {counted(used.events, 'event')}",
        "Event": f"{dataset.labels(spec.data.target)} = {dataset.event}{by_horizon(dataset)}",
        "Period": period(list(dataset.samples.values())),
        "Prepared": ", by ".join(filter(None, [in_words(built), report.author])),
    }
    calibrated = any(each.scale.gives_probabilities for each in shown)
    return Cover(
        title=report.title,
        subtitle=report.subtitle,
        opinion=report.opinion,
        paper=report.paper,
        facts=[(name, value) for name, value in facts.items() if value],
        headline=["auc", "gini", "ks", *["observed_expected", "calibration_slope"] * calibrated],
        rows=rows,
        basis=". ".join(bases + elsewhere),
    )


def describe_models(pipelines: list[Pipeline], inputs: ModelInputs, dataset: Dataset) -> Draft:
    draft = Draft("models", "Models" if len(pipelines) > 1 else "Model")
    if fitted := [each.title for each in pipelines if each.name in inputs.features and not each.model.own_features]:
        draft.lead = f"{join_words(fitted)} {'is' if len(fitted) == 1 else 'are'} fitted on {dataset.reference.phrase}."
    if len(pipelines) > 1:
        draft.lead = f"{draft.lead} All models are compared on the same cases.".strip()
    for held in dict.fromkeys(inputs.skipped.values()):
        names = [dataset.labels(name) for name, what in inputs.skipped.items() if what == held]
        text = f"Not used as features, because they look like {held}: {join_words(names)}."
        if held == ACCOUNT_NUMBERS:
            draft.note(f"{text} List any quantity in data.numeric, and the others in data.ignore.", "warning")
        else:
            draft.note(text)
    return draft
