"""Folds that keep each group whole, and labels shuffled between groups."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from casekin_indexing.arrays import Array, Integers

_TELLING = 0.05


def numbered(values: Iterable[Hashable]) -> Integers:
    """Equal values get equal numbers, from 0 in the order that they first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


def part_numbers(parts: Sequence[Array]) -> Integers:
    """For each row of the parts end to end, the number of the part that it came from."""
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def members(groups: Integers) -> list[Integers]:
    """The positions of each group's cases, by rising group number."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def stratified_folds(labels: Integers, groups: Integers, count: int) -> Integers:
    """A fold for each case, with every label spread as evenly as whole groups allow.

    The largest group goes first, each to the fold that has least of its labels. No fold is left
    empty while another has two groups, which scikit-learn's splitter does not promise.
    """
    totals = np.bincount(labels)
    held, sizes = np.zeros((count, len(totals))), np.zeros(count)
    folds = np.empty(len(labels), np.int64)
    for group in sorted(members(groups), key=len, reverse=True):
        theirs = np.bincount(labels[group], minlength=len(totals))
        crowding = held @ (theirs / np.maximum(totals, 1))
        fold = folds[group] = np.lexsort((sizes, crowding))[0]
        held[fold] += theirs
        sizes[fold] += len(group)
    return folds


def count_split(groups: Integers, folds: Integers) -> int:
    """How many groups are in more than one fold."""
    pairs = np.unique(np.column_stack([groups, folds]), axis=0)
    return int(np.count_nonzero(np.bincount(pairs[:, 0]) > 1))


def shuffled_between(labels: Integers, groups: Integers, folds: Integers) -> Integers:
    """Each group takes the labels of one drawn at random, so its cases still agree as they did.

    Stratified folds are shuffled each within itself. A label that became common in one fold would
    be rare in the others, and the score would fall below chance. Folds that tell much of the label
    are shuffled together, or the labels would hardly change.
    """
    everyone = members(groups)
    firsts = np.array([group[0] for group in everyone])
    strata = folds[firsts]
    if _agreement(labels[firsts], strata) > _agreement(labels[firsts], 0 * strata) + _TELLING:
        strata = 0 * strata
    random, shuffled = np.random.default_rng(0), np.empty_like(labels)
    for stratum in members(strata):
        for taker, donor in zip(stratum, random.permutation(stratum), strict=True):
            shuffled[everyone[taker]] = np.resize(labels[everyone[donor]], len(everyone[taker]))
    return shuffled


def _agreement(labels: Integers, strata: Integers) -> float:
    """The share of labels that a shuffle within strata is expected to leave as they are."""
    counts = (np.bincount(labels[stratum]) for stratum in members(strata))
    return float(sum(each @ each / each.sum() for each in counts) / len(labels))
