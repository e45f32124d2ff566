"""The mistakes in checks that show before anything is fitted."""

from collections.abc import Mapping, Sequence

from reportgen.checks.limits import Limits
from reportgen.data.labels import name_key
from reportgen.errors import Problems, not_among
from reportgen.evaluations.base import Evaluation
from reportgen.evaluations.evidence import Pairing


def check_samples(limits: Mapping[str, Limits], pairings: Sequence[Pairing], problems: Problems) -> None:
    samples = list(dict.fromkeys(each.sample.name for each in pairings))
    for name, each in limits.items():
        if each.sample is not None and name_key(each.sample) not in map(name_key, samples):
            problems.add(f"checks.{name}.sample", not_among(each.sample, samples, "the samples are"))


def check_limits(
    limits: Mapping[str, Limits], pairings: Sequence[Pairing], evaluations: Mapping[str, Evaluation], problems: Problems
) -> None:
    check_samples(limits, pairings, problems)
