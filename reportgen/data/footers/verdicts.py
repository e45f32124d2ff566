"""Decides which suspected rows are totals or notes, and not cases (data rows).

Throughout, `index` is a position in `suspects.rows`. A cell "fits" if its value is typical of its column, "misfits"
if it is unexpectedly blank or out of place, and is "stray" if it is a word among numbers or dates.
"""

import re
from typing import NamedTuple

import numpy as np

from reportgen.data.footers.suspects import FIRST_ROWS, Suspects
from reportgen.data.footers.words import NOTE, STATISTIC, TOTAL
from reportgen.stats.estimates import Bools, Floats, Ints

ROUNDING = 0.005  # a total of exact values differs this much, at most, from that of the rounded ones on show
FEWEST_SUMMED = 5  # The fewest rows that a total must sum to be recognised by its figures.
RECENT_TOTALS = 50  # How many earlier totals a subtotal of subtotals may span.


def find_footers(suspects: Suspects) -> list[int]:
    """Return the numbers of the rows that are not cases."""
    last = len(suspects.rows) - 1
    notes = np.array([_is_note(suspects, index, at_end=False) for index in range(last + 1)])
    end = _summary_start(suspects) - 1  # the last row above any summary table
    notes[end + 1 :] = True
    while end > 0 and (_is_note(suspects, end, at_end=True) or _is_statistic(suspects, end)):
        notes[end] = True
        end -= 1
    totals = _find_totals(suspects, notes, end, subtotals=True)
    if totals.any() and not _are_corroborated(suspects, totals, end):
        totals = _find_totals(suspects, notes, end, subtotals=False)
    return [int(row) for row in suspects.rows[notes | totals]]


def _summary_start(suspects: Suspects) -> int:
    """Return where a table of other figures, such as "Loans, 80", begins under the cases, or else the end."""
    stop = top = len(suspects.rows)
    while (
        top > FIRST_ROWS and suspects.rows[-1] - suspects.rows[top - 1] == stop - top and _is_entry(suspects, top - 1)
    ):
        top -= 1
    for start in range(top, stop):
        as_text = np.vectorize(lambda cell: float(cell) if cell.isdecimal() else np.nan)(suspects.text[start:])
        figures = np.fmax(suspects.number[start:], as_text)
        has_heading = np.isnan(figures[0]).all() and _is_note(suspects, start, at_end=True)
        # The number of cases, or the sum of a column, which may be divided among groups.
        sums, _, non_zero = suspects.above[start]
        known = [suspects.rows[start], *sums[non_zero >= 2]]
        adds_up = np.isin(known, [*figures.ravel(), *np.nansum(figures, axis=0)]).any()
        if has_heading or (adds_up and suspects.rows[start] >= FEWEST_SUMMED):
            return start
    return stop


def _is_entry(suspects: Suspects, index: int) -> bool:
    """Return whether the row begins with a label, and is for the most part unlike a case."""
    first = int(suspects.filled[index].argmax())
    if not any(map(str.isalpha, suspects.text[index, first])):
        return False
    misfits, fits = suspects.misfits[index].sum(), suspects.fits[index].sum()
    if _has_outcome(suspects, index):
        return bool(suspects.stray[index, first] and misfits > fits)
    return bool(misfits > fits or suspects.stray[index, first])


def _are_corroborated(suspects: Suspects, totals: Bools, end: int) -> bool:
    """Return whether the rows are a real series of subtotals. A few small numbers can add up by chance."""
    unlike_cases = not all(_has_outcome(suspects, int(index)) for index in np.flatnonzero(totals))
    return unlike_cases and bool(totals[end] or (totals[0] and totals.sum() > 2))


def _has_outcome(suspects: Suspects, index: int) -> bool:
    """Return whether the row has a valid outcome, as a case would."""
    return bool(suspects.is_outcome.any() and suspects.fits[index, suspects.is_outcome].all())


def _is_note(suspects: Suspects, index: int, at_end: bool) -> bool:
    """Return whether the row is a note or a repeated header. Less evidence is needed at the end of the table."""
    filled, stray, fits = suspects.filled[index], suspects.stray[index], suspects.fits[index].sum()
    text = suspects.text[index][filled]
    if len(text) > 1 and (text == np.array(suspects.headings, object)[filled]).mean() > 0.5 and not fits:
        return True  # the header again, where pages or files were joined
    if not len(text) or not suspects.misfits[index].any():
        return False
    worded = re.search(NOTE, text[0]) is not None and (stray[filled][0] or not suspects.fits[index][filled][0])
    numbers = (~np.isnan(suspects.number[index])).sum()
    if worded and at_end and len(text) == 2 and suspects.misfits[index].sum() > fits:
        return True  # such as "Rows:" and their number
    if fits or _has_outcome(suspects, index):
        return False
    if worded:
        return at_end or not numbers
    if numbers:
        return False
    if at_end:
        return bool(stray.any()) or any(" " in cell for cell in text)
    # A heading between groups of rows, or a row of units below the header.
    return bool(stray.any()) and (len(text) == 1 or (suspects.rows[index] < FIRST_ROWS and stray.sum() > 1))


def _is_statistic(suspects: Suspects, index: int) -> bool:
    """Return whether a row at the end is an average, a count or the like. Max and Average are also names and grades."""
    labels = suspects.text[index][~suspects.fits[index]]
    if not any(re.search(STATISTIC, cell) for cell in labels):
        return False
    if suspects.misfits[index].any() and not _has_outcome(suspects, index):
        return not (suspects.fits[index] & np.isnan(suspects.number[index])).any()
    # A minimum or maximum has the values of a case, so it is known by the total or mean shortly above it.
    column = next(position for position, cell in enumerate(suspects.text[index]) if re.search(STATISTIC, cell))
    for above in range(index - 1, -1, -1):
        if not re.search(f"{STATISTIC}|{TOTAL}", suspects.text[above, column]):
            break
        if suspects.misfits[above].any() and not _has_outcome(suspects, above) and not suspects.fits[above, column]:
            return True
    return False


def _find_totals(suspects: Suspects, notes: Bools, end: int, subtotals: bool) -> Bools:
    """Return which suspects are totals, by comparing each with the sums of the rows that it could cover."""
    known = ~np.isnan(suspects.number)
    numbers = np.nan_to_num(suspects.number)
    row_figures = np.stack([numbers, known, numbers != 0], axis=1)
    # For totals that stand above their rows, every later labelled row is taken to be a total too.
    skipped = row_figures * (suspects.labelled | notes)[:, None, None]
    unlabelled_above = suspects.above - np.cumsum(skipped, axis=0) + skipped
    unlabelled_overall = suspects.overall - skipped.sum(axis=0)
    labelled = np.flatnonzero(suspects.labelled)
    totals, removed = np.zeros(len(notes), bool), np.zeros_like(suspects.overall)
    starts = [removed]
    for index, row in enumerate(suspects.rows):
        is_end = index == end or row == 0
        if not notes[index] and (suspects.labelled[index] or is_end or (subtotals and suspects.misfits[index].any())):
            above = suspects.above[index] - removed
            blocks = [above - start for start in [starts[0], *starts[-RECENT_TOTALS:]]]
            if suspects.labelled[index] or row == 0:
                following = unlabelled_above[labelled[np.searchsorted(labelled, index, "right") :][:1]]
                first = unlabelled_above[index] + row_figures[index] - skipped[index]
                blocks += [stop - first for stop in [*following, unlabelled_overall]]
            match = _Match.of(suspects, index, np.array(blocks))
            if _is_total(suspects, index, match, is_end) or (
                subtotals and _is_subtotal(suspects, index, match, is_end, earlier=len(starts) - 1)
            ):
                totals[index] = True
                starts.append(above)
        if notes[index] or totals[index]:
            removed = removed + row_figures[index]
    return totals


class _Match(NamedTuple):
    """Says how a row's numbers agree with each group of cases that it could summarise, with an entry for each."""

    cases: Floats  # The number of cases in the group.
    sums: Ints  # How many of the row's cells are the sum of several non-zero values.
    beyond_cases: Bools  # one of those sums is larger than the value of any case
    throughout: Bools  # every number in the row is a sum, a mean or a count

    @classmethod
    def of(cls, suspects: Suspects, index: int, groups: Floats) -> "_Match":
        """Compare a row with `groups`, which has each group's running figures in the form of `Suspects.overall`."""
        value = suspects.number[index]
        sums, counts, non_zero = groups[:, 0], groups[:, 1], groups[:, 2]
        cases, means = counts.max(axis=1), sums / np.maximum(counts, 1)
        summed = np.abs(value - sums) <= ROUNDING * np.abs(sums) + 1e-9
        averaged = (np.abs(value - means) <= ROUNDING * np.maximum(np.abs(means), 1)) | (value == cases[:, None])
        throughout = (summed | averaged | np.isnan(value)).all(axis=1) & summed.any(axis=1) & (cases > 0)
        several = summed & (non_zero >= 2) & (value != 0)
        return cls(cases, several.sum(axis=1), (several & suspects.exceeds[index]).any(axis=1), throughout)


def _is_total(suspects: Suspects, index: int, match: _Match, is_end: bool) -> bool:
    """Return whether the row is a total on its own evidence."""
    misfits, fits = suspects.misfits[index].sum(), suspects.fits[index].sum()
    summed = match.beyond_cases & (match.cases >= FEWEST_SUMMED)
    if _has_outcome(suspects, index):
        # Beside a sum that no case reaches, it takes two of three signs: the label, gaps, and no other figure.
        signs = match.throughout.astype(int) + suspects.labelled[index] + (is_end and misfits > 1)
        return bool((summed & (signs >= 2)).any())
    if not suspects.labelled[index]:
        return is_end and bool((summed & ((match.sums > 1) | (misfits > 0))).any())
    if summed.any():
        return True
    # Its figures may be stale, or those of other rows, but it is still no case.
    return bool(
        misfits and (misfits > fits or (is_end and misfits == fits) or (match.throughout & (match.sums > 1)).any())
    )


def _is_subtotal(suspects: Suspects, index: int, match: _Match, is_end: bool, earlier: int) -> bool:
    """Return whether the row could be one of a series of subtotals. `earlier` counts the totals above it."""
    numbers = (~np.isnan(suspects.number[index])).sum()
    if not suspects.misfits[index].any():
        return bool(suspects.labelled[index] and (match.throughout & match.beyond_cases & (match.sums > 1)).any())
    if is_end and earlier < 2 and not suspects.labelled[index]:
        return False
    # The subtotal of a single case merely repeats it.
    return bool((match.throughout & ((match.sums > 0) | (earlier > 0 and numbers > 1))).any())
