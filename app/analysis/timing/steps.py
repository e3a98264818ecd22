"""Finds where series step to another level and stay there. docs/timings.md gives the method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.analysis.timing.noise import least_gap
from app.analysis.timing.rows import (
    Flags,
    Floats,
    Ints,
    closed_up,
    counts_of,
    medians,
    picked,
    stretches,
    sums,
)

SMALLEST_SHARE = 0.03
LEAST_BEFORE, LEAST_AFTER = 4, 3
# Twice the logarithm of how much better a step explains the values than chance. A year of a large
# suite has tens of millions of places for one, so chance must be about one in ten million.
EVIDENCE = 28
# What a cut must gain, in units of the variance, to be put to that test.
PENALTY = 18
CLIPPED_AT = 2.5  # deviations
_FINEST_NOISE = 1e-4
_ROWS_AT_ONCE = 2048
_WIDTHS = (3, 6, 12, 24, 48)


class Steps(NamedTuple):
    row: Ints
    last: Ints  # the column of the last value at the old level
    first: Ints  # and of the first at the new one
    before: Floats
    after: Floats
    noise: Floats  # a standard deviation, as a share of the level

    def only(self, wanted: Flags) -> "Steps":
        return Steps._make(column[wanted] for column in self)


class _Series(NamedTuple):
    """With no gaps but at their ends."""

    values: Floats
    counts: Ints
    levels: Floats
    calm: Floats  # the levels without outliers
    scaled: Floats  # and those in units of the noise, with 0 past the end


def find_steps(values: Floats, is_duration: Flags, between: Callable[[], None] = lambda: None) -> Steps:
    """By row, then oldest first. `between` is called after each batch of rows."""
    found = [Steps(*np.empty((3, 0), np.intp), *np.empty((3, 0)))]
    with np.errstate(all="ignore"):
        likely = np.zeros(len(values), bool)
        for rows in _batches(_ever_moves(values)):
            likely[rows] = _may_step(_prepare(closed_up(values[rows])))
            between()
        for rows in _batches(likely):
            steps = _steps_in(values[rows], is_duration[rows])
            found.append(steps._replace(row=rows[steps.row]))
            between()
    return Steps._make(map(np.concatenate, zip(*found, strict=True)))


def _batches(wanted: Flags) -> list[Ints]:
    rows = np.flatnonzero(wanted)
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]


def current_level(values: Floats, is_duration: Flags) -> Floats:
    """Each row with only the values since its last step."""
    steps, starts = find_steps(values, is_duration), np.zeros(len(values), np.intp)
    np.maximum.at(starts, steps.row, steps.first)
    return np.where(np.arange(values.shape[1]) >= starts[:, None], values, np.nan)


def _steps_in(values: Floats, is_duration: Flags) -> Steps:
    series, columns = _prepare(closed_up(values)), np.argsort(np.isnan(values), axis=1, kind="stable")
    row, at, *rest = _proven(series, least_gap(values, is_duration), *_best_cuts(series))
    return Steps(row, columns[row, at - 1], columns[row, at], *rest)


def _prepare(values: Floats) -> _Series:
    counts, levels = counts_of(values), _logarithms(values)
    noise = _jitter(levels, counts)
    # With each revision's values side by side, since NumPy is slow along rows as short as these.
    levels = np.asfortranarray(levels)
    calm = _without_outliers(levels, counts, noise)
    scaled = calm - calm[:, :1]
    scaled /= noise[:, None]
    scaled[np.isnan(scaled)] = 0
    return _Series(values, counts, levels, calm, scaled)


def _ever_moves(values: Floats) -> Flags:
    low, high = (edge.reduce(values, axis=1, initial=np.nan) for edge in (np.fmin, np.fmax))
    moves: Flags = high - low > SMALLEST_SHARE * np.minimum(np.abs(low), np.abs(high))
    return moves & (counts_of(values) >= LEAST_BEFORE + LEAST_AFTER)


def _logarithms(values: Floats) -> Floats:
    """Noise grows with the level. A row that reaches zero is taken as it is near there."""
    levels: Floats = np.log(values)
    odd = np.flatnonzero((values <= 0).any(axis=1))
    least = np.fmin.reduce(np.where(values[odd] == 0, np.nan, np.abs(values[odd])), axis=1, initial=np.inf)
    levels[odd] = np.arcsinh(values[odd] / least[:, None])
    return levels


def _jitter(levels: Floats, counts: Ints) -> Floats:
    """From the differences of neighbours, less the largest fifth, so that steps and outliers add nothing."""
    jumps = np.abs(np.diff(levels, axis=1))
    jumps.sort()
    kept = (counts - 1) * 4 // 5
    mean = picked(np.cumsum(jumps, axis=1), kept - 1) / kept
    return np.maximum(mean / 0.79, _FINEST_NOISE).astype(levels.dtype)  # 0.79 for normal noise


def _without_outliers(levels: Floats, counts: Ints, noise: Floats) -> Floats:
    """Each value is pulled toward the median of five, which follows a step but not one or two strays."""
    every = np.arange(len(levels))
    padded = np.pad(levels, ((0, 0), (2, 2)))
    # Beyond each end stands the median of the five there, so that two strays at an end are no level.
    padded[:, :2] = medians(levels[:, :5])[:, None]
    padded[every, counts + 2] = padded[every, counts + 3] = medians(
        stretches(levels, every, counts - 5, counts)
    )
    a, b, c, d, e = (padded[:, start : start + levels.shape[1]] for start in range(5))
    # In place where it can be, since fresh memory costs more than the arithmetic.
    low, high = np.minimum(a, b), np.maximum(a, b)
    np.maximum(low, np.minimum(c, d), out=low)
    np.minimum(high, np.maximum(c, d), out=high)
    middle = np.maximum(low, high)
    np.minimum(middle, e, out=middle)
    np.maximum(middle, np.minimum(low, high, out=low), out=middle)
    room = CLIPPED_AT * noise[:, None]
    np.maximum(levels, np.subtract(middle, room, out=low), out=low)
    calm: Floats = np.minimum(low, np.add(middle, room, out=high), out=low)
    return calm


def _may_step(series: _Series) -> Flags:
    """Some stretch stands out from the whole. It spares most series the search."""
    scaled, counts = series.scaled, series.counts
    totals, lengths = np.zeros((scaled.shape[1] + 1, len(scaled)), scaled.dtype), counts.astype(scaled.dtype)
    for place, column in enumerate(scaled.T):
        np.add(totals[place], column, out=totals[place + 1])
    totals -= np.minimum(np.arange(len(totals), dtype=totals.dtype)[:, None], lengths) * (
        totals[-1] / lengths
    )
    found = np.zeros(len(scaled), bool)
    for width in (width for width in _WIDTHS if width < scaled.shape[1]):
        largest = np.abs(totals[width:] - totals[:-width]).max(axis=0)
        found |= largest**2 > PENALTY * width * np.maximum(1 - width / counts, 0.5)
    return found


def _best_cuts(series: _Series) -> tuple[Ints, Ints]:
    """Optimal partitioning: the cuts that leave the least squared error, at a penalty for each."""
    height, width = series.scaled.shape
    totals = np.pad(np.cumsum(series.scaled, axis=1, dtype=float), ((0, 0), (1, 0)))
    gains, starts = np.full((height, width + 1), -np.inf), np.zeros((height, width + 1), np.intp)
    gains[:, 0] = 0
    for stop in range(LEAST_AFTER, width + 1):
        reach = stop - LEAST_AFTER + 1
        options = (totals[:, stop, None] - totals[:, :reach]) ** 2 / (stop - np.arange(reach))
        options += gains[:, :reach]
        starts[:, stop] = options.argmax(axis=1)
        gains[:, stop] = options.max(axis=1) - PENALTY
    is_cut, every, at = np.zeros((height, width), bool), np.arange(height), series.counts
    while (at := starts[every, at]).any():
        is_cut[every, at] = at > 0
    row, at = np.nonzero(is_cut)
    return row, at


def _proven(
    series: _Series, least_gaps: Floats, row: Ints, at: Ints
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """Of the cuts that fail, the slightest go first, since that lengthens their neighbours' sides."""
    before, after, spread = np.zeros((3, len(row)))
    kept, untested = np.ones(len(row), bool), np.arange(len(row))
    while len(untested):
        own, cut = row[untested], at[untested]
        is_first, is_last = np.diff(own, prepend=-1) != 0, np.diff(own, append=-1) != 0
        start = np.where(is_first, 0, np.roll(cut, 1))
        stop = np.where(is_last, series.counts[own], np.roll(cut, -1))
        as_given, as_levels, as_calm = (
            (stretches(rows, own, start, cut), stretches(rows, own, cut, stop))
            for rows in (series.values, series.levels, series.calm)
        )
        old, new = before[untested], after[untested] = medians(as_given[0]), medians(as_given[1])
        evidence, size, spread[untested] = _weigh(*as_levels, *as_calm)
        least = np.maximum(SMALLEST_SHARE * np.minimum(np.abs(old), np.abs(new)), least_gaps[own])
        holds = (evidence >= EVIDENCE) & (np.abs(new - old) > least) & (cut - start >= LEAST_BEFORE)
        size[holds] = np.inf
        dropped = ~holds & (is_first | (size < np.roll(size, 1))) & (is_last | (size <= np.roll(size, -1)))
        kept[untested[dropped]] = False
        untested = np.flatnonzero(kept & np.isin(row, own[dropped]))
    return row[kept], at[kept], before[kept], after[kept], spread[kept]


def _weigh(old: Floats, new: Floats, calm_old: Floats, calm_new: Floats) -> tuple[Floats, Floats, Floats]:
    """For each pair of sides: the evidence for a step, the error that it explains, and the noise left."""
    n, m = counts_of(old).astype(float), counts_of(new).astype(float)
    means = [sums(side.astype(float)) / count for side, count in ((calm_old, n), (calm_new, m))]
    rests = [np.nan_to_num(calm_old - means[0][:, None]), np.nan_to_num(calm_new - means[1][:, None])]
    error = sum(np.vecdot(rest, rest) for rest in rests) + (n + m) * _FINEST_NOISE**2
    gap = means[1] - means[0]
    explained = gap**2 * n * m / (n + m)

    # A machine that wanders gives fewer independent values than it seems to.
    memory = np.clip(sum(np.vecdot(rest[:, 1:], rest[:, :-1]) for rest in rests) / error, 0, 0.9)

    def evidence_of(gain: Floats, left: Floats) -> Floats:
        weight: Floats = (n + m - 2.5) * np.log1p(gain / left * (1 - memory) / (1 + memory))
        return weight

    # A drift has no first revision. Where a line fits better, only a step on top of the line counts.
    tilt = sum(rest @ np.arange(rest.shape[1]) for rest in rests)
    by_line = (gap * n * m / 2 + tilt) ** 2 * 12 / ((n + m) ** 3 - (n + m))
    by_tilt = tilt**2 * 12 / (n**3 - n + m**3 - m)
    on_line = evidence_of(explained + by_tilt - by_line, error - by_tilt)
    evidence = np.where(by_line > explained, on_line, evidence_of(explained, error))

    evidence = np.minimum(evidence, _against_strays(old, new, (means[0] + means[1]) / 2, np.sign(gap)))
    return evidence, explained, np.sqrt(error / (n + m - 2))


def _against_strays(old: Floats, new: Floats, middle: Floats, sign: Floats) -> Floats:
    """A series with a long tail or two modes often crosses over. The shorter side must do so far more."""
    n, m = counts_of(old), counts_of(new)
    strays = [
        np.count_nonzero((side - middle[:, None]) * toward[:, None] > 0, axis=1)
        for side, toward in ((old, sign), (new, -sign))
    ]
    usual = np.where(n > m, strays[0] / n, strays[1] / m)
    crossed = 1 - np.where(n > m, strays[1] / m, strays[0] / n)
    surprise = crossed * np.log(crossed / usual)
    surprise += np.where(crossed < 1, (1 - crossed) * np.log((1 - crossed) / (1 - usual)), 0)
    return np.where(crossed > usual, 2 * np.minimum(n, m) * surprise, 0)
