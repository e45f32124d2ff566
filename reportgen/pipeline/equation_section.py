"""Adds a regression's equation to its section, with whatever the pipeline does to its predictions afterwards."""

import math

from reportgen.draft import Draft, rows_of
from reportgen.exhibits import TableView, column
from reportgen.models.base import FitContext
from reportgen.models.common.equations.outputs import Line, short
from reportgen.models.common.equations.printout import MOST_ROWS, show_equation
from reportgen.models.common.equations.written import WrittenEquation
from reportgen.pipeline.fitting import Fitted
from reportgen.pipeline.outcome_maps import ClassMap, LineMap
from reportgen.pipeline.recalibration import CalibrationMap, LogisticMap, OddsShift
from reportgen.pipeline.step_map import StepMap
from reportgen.wording import current_field, join_words, number


def describe_equation(equation: WrittenEquation, fitted: Fitted, draft: Draft, context: FitContext) -> None:
    """Show the predictor's equation, extended to the predictions that the pack judges."""
    steps = [step for step in (fitted.correction, fitted.calibration, fitted.recalibration) if step]
    for step in steps:
        equation = _followed_by(equation, step)
    # A journal wants the equation among the results. Elsewhere it would repeat the table of coefficients.
    appendix = fitted.model.trained_here and current_field() != "clinical"
    show_equation(equation, draft, context, appendix)
    if isinstance(fitted.recalibration, StepMap):
        _show_steps(fitted.recalibration, draft, context)


def _followed_by(equation: WrittenEquation, step: OddsShift | CalibrationMap) -> WrittenEquation:
    match step:
        case OddsShift():
            return equation.followed_by(Line("logit", math.log(step.factor), 1))
        case LogisticMap():
            return equation.followed_by(Line("logit", step.intercept, step.slope))
        case LineMap():
            equation = equation.followed_by(Line(step.link or "identity", step.intercept, step.slope))
            floored = step.link is None and step.never_negative
            return equation.with_remark("A negative result counts as 0.", complete=False) if floored else equation
        case ClassMap():
            factors = join_words([f"exp({value:.6f})" for value in step.intercepts])
            remark = (
                f"To recalibrate, the probabilities are raised to the power {number(round(step.slope, 6), 'exact')}, "
                f"multiplied by {factors} in the order of the classes, and scaled to add up to 1."
            )
            return equation.with_remark(remark, complete=False)
    return equation.with_remark("The result is then recalibrated by the table of steps.", complete=False)


def _show_steps(steps: StepMap, draft: Draft, context: FitContext) -> None:
    rows = rows_of(given=[*map(short, steps.outputs)], recalibrated=[*map(short, steps.calibrated)])
    draft.show(
        TableView(
            caption=f"The steps that recalibrate {context.title}",
            table=draft.table("steps", f"Recalibration of {context.title}", rows),
            index=[column("given", "The equation gives", "exact")],
            columns=[column("recalibrated", "Recalibrated", "exact")],
            footnote="Between two rows, interpolate on a straight line. Beyond the ends, take the nearest row.",
            most_rows=MOST_ROWS,
            appendix=True,
        )
    )
