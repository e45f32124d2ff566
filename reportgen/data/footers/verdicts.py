"""Decides which of the suspected rows are totals and notes."""

import re

import numpy as np

from reportgen.data.footers.suspects import FIRST_ROWS, Suspects
from reportgen.data.footers.words import NOTE, STATISTIC, TOTAL
from reportgen.stats.estimates import Bools, Floats

ROUNDING = 0.005  # a total of exact values differs this much, at most, from that of the rounded ones on show
FEWEST_SUMMED = 5  # rows, for a lone total that has no label
RECENT_TOTALS = 50  # a subtotal of subtotals reaches back over this many


def find_footers(suspects: Suspects) -> list[int]:
    """Return the numbers of the rows that are not cases."""
    last = len(suspects.rows) - 1
    notes = np.array([_is_note(suspects, index, at_end=False) for index in range(last + 1)])
    end = last  # of the table itself
    while end > 0 and (_is_note(suspects, end, at_end=True) or _is_statistic(suspects, end)):
        notes[end] = True
        end -= 1
    totals = _find_totals(suspects, notes, end, unlabelled=True)
    # Small numbers can add up by chance. A table that has subtotals also ends with one.
    if totals.any() and not totals[end]:
        totals = _find_totals(suspects, notes, end, unlabelled=False)
    return [int(row) for row in suspects.rows[notes | totals]]


def _has_outcome(suspects: Suspects, index: int) -> bool:
    return bool(suspects.is_outcome.any() and suspects.fits[index, suspects.is_outcome].all())


def _is_note(suspects: Suspects, index: int, at_end: bool) -> bool:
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
    neighbours = suspects.text[max(index - 1, 0)], suspects.text[min(index + 1, len(suspects.rows) - 1)]
    column = next(place for place, cell in enumerate(suspects.text[index]) if re.search(STATISTIC, cell))
    others = [row[column] for row in neighbours if row[column] != suspects.text[index, column]]
    return any(re.fullmatch(f"{STATISTIC}|(?:grand )?(?:{TOTAL})", cell) for cell in others) and (
        suspects.misfits[index].any() or len(others) > 1
    )


def _find_totals(suspects: Suspects, notes: Bools, end: int, unlabelled: bool) -> Bools:
    """Go down the rows, and compare each with the cases since each earlier total."""
    known = ~np.isnan(suspects.number)
    numbers = np.nan_to_num(suspects.number)
    own = np.stack([numbers, known, numbers != 0], axis=1)
    # For totals that stand above their rows, every later labelled row is taken to be a total too.
    skipped = own * (suspects.labelled | notes)[:, None, None]
    unlabelled_above = suspects.above - np.cumsum(skipped, axis=0) + skipped
    unlabelled_overall = suspects.overall - skipped.sum(axis=0)
    labelled = np.flatnonzero(suspects.labelled)
    totals, removed = np.zeros(len(notes), bool), np.zeros_like(suspects.overall)
    starts = [removed]
    for index, row in enumerate(suspects.rows):
        is_end = index == end or row == 0
        if not notes[index] and (suspects.labelled[index] or is_end or (unlabelled and suspects.misfits[index].any())):
            above = suspects.above[index] - removed
            blocks = [above - start for start in [starts[0], *starts[-RECENT_TOTALS:]]]
            if suspects.labelled[index] or row == 0:
                following = unlabelled_above[labelled[np.searchsorted(labelled, index, "right") :][:1]]
                first = unlabelled_above[index] + own[index] - skipped[index]
                blocks += [stop - first for stop in [*following, unlabelled_overall]]
            if _is_total(suspects, index, np.array(blocks), is_end, earlier_totals=len(starts) - 1):
                totals[index] = True
                starts.append(above)
        if notes[index] or totals[index]:
            removed = removed + own[index]
    return totals


def _is_total(suspects: Suspects, index: int, blocks: Floats, is_end: bool, earlier_totals: int) -> bool:
    """`blocks` has the running figures of each group of cases that the row could summarise."""
    value, misfits = suspects.number[index], suspects.misfits[index].sum()
    known = ~np.isnan(value)
    sums, counts, non_zero = blocks[:, 0], blocks[:, 1], blocks[:, 2]
    sizes = counts.max(axis=1, keepdims=True)
    summed = np.abs(value - sums) <= ROUNDING * np.abs(sums) + 1e-9
    means = sums / np.maximum(counts, 1)
    averaged = (np.abs(value - means) <= ROUNDING * np.maximum(np.abs(means), 1)) | (value == sizes)
    # Every number in the row is a sum, a mean or a count.
    summarises = (summed | averaged | ~known).all(axis=1) & (summed.any(axis=1)) & (sizes[:, 0] > 0)
    real_sums = summed & (non_zero >= 2) & (value != 0)
    beyond_cases = real_sums & suspects.exceeds[index]
    if suspects.labelled[index]:
        if (beyond_cases & ((non_zero >= FEWEST_SUMMED) | (misfits > 0))).any():
            return True
        if (summarises & ((real_sums.sum(axis=1) > 1) | (misfits > 0 and known.sum() > 1))).any():
            return True
        # Its figures may be stale, or those of other rows, but it is still no case.
        fits = suspects.fits[index].sum()
        return not _has_outcome(suspects, index) and misfits >= max(fits + (0 if is_end else 1), 1)
    is_subtotal = summarises & (real_sums.any(axis=1) | (earlier_totals > 0 and known.sum() > 1))
    if misfits and is_subtotal.any() and (not is_end or earlier_totals > 1):
        return True
    long_enough = sizes >= FEWEST_SUMMED
    several = (real_sums & long_enough).sum(axis=1) > 1
    return bool(is_end and ((beyond_cases & long_enough).any(axis=1) & (several | (misfits > 0))).any())
