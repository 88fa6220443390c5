"""Derivative-free searches for the point of the cube [-1, 1]ⁿ with the highest score."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from casekin_indexing.arrays import Floats

Score: TypeAlias = Callable[[Floats], float]

_POPULATION = 10
_MUTATION = 0.1
_FIRST_TEMPERATURE = 10.0
_LAST_TEMPERATURE = 1e-6
_STEP = 0.25


def random_search(score: Score, size: int, steps: int, random: np.random.Generator) -> Floats:
    best: Floats = max(random.uniform(-1, 1, (steps, size)), key=score)
    return best


def genetic_search(score: Score, size: int, steps: int, random: np.random.Generator) -> Floats:
    """At each step two members have a child, which replaces the worst if it is no worse."""
    population = random.uniform(-1, 1, (_POPULATION, size))
    scores = np.array([score(member) for member in population])
    for _ in range(steps):
        mother, father = population[random.choice(_POPULATION, 2, replace=False)]
        mixed = np.where(random.random(size) < 0.5, mother, father)
        child: Floats = np.where(
            random.random(size) < _MUTATION, random.uniform(-1, 1, size), mixed
        )
        worst = scores.argmin()
        if (value := score(child)) >= scores[worst]:
            population[worst], scores[worst] = child, value
    best: Floats = population[scores.argmax()]
    return best


def annealing(score: Score, size: int, steps: int, random: np.random.Generator) -> Floats:
    """A random walk that accepts a loss ever more rarely as it cools."""
    best = current = random.uniform(-1, 1, size)
    highest = height = score(current)
    for temperature in np.geomspace(_FIRST_TEMPERATURE, _LAST_TEMPERATURE, steps):
        trial = np.clip(current + random.normal(0, _STEP, size), -1, 1)
        value = score(trial)
        if height - value <= temperature * random.exponential():
            current, height = trial, value
        if value > highest:
            best, highest = trial, value
    return best
