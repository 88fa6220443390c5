"""Folds that keep each group whole, and labels shuffled between groups."""

from collections.abc import Hashable, Iterable

import numpy as np

from casekin_indexing.arrays import Integers


def numbered(values: Iterable[Hashable]) -> Integers:
    """Equal values get equal numbers, from 0 in the order that they first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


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


def shuffled_between(labels: Integers, groups: Integers) -> Integers:
    """Each group takes the labels of one drawn at random, so its cases still agree as they did."""
    everyone = members(groups)
    donors = np.random.default_rng(0).permutation(len(everyone))
    shuffled = np.empty_like(labels)
    for group, donor in zip(everyone, donors, strict=True):
        shuffled[group] = np.resize(labels[everyone[donor]], len(group))
    return shuffled
