"""Attacks by someone who has no template, but can put codes to the matcher and see its replies."""

from collections.abc import Callable

import numpy as np

from veilface.experiments.audit.figures import Figure, share
from veilface.experiments.audit.schemes.scheme import Matcher
from veilface.experiments.audit.target import FMRS, Target, as_codes
from veilface.fusion.code import CodeShape

A_DAY = 20  # failed attempts that the service allows against one subject; a test ties the two
BUDGETS = (10, A_DAY, 50, 100, 200, 500, 1000)
MOST_SUBJECTS = 50
BATCH = 10
STEP = 0.04  # of hill climbing, in each number
# The default rule's limit for a stranger, and so the most that the service would accept.
OPERATING_POINT = "0.01%"
LEVELS = 4  # of a quantised score, from a stranger's mean to the threshold

# From an oracle and a stock of other people's codes, to the best guess after each budget.
Attack = Callable[[Matcher, np.ndarray, CodeShape, np.random.Generator], list[np.ndarray]]
ByBudget = dict[int, dict[str, Figure]]


def hill_climbing(
    oracle: Matcher, stock: np.ndarray, shape: CodeShape, rng: np.random.Generator
) -> list[np.ndarray]:
    """Keeps the best of a batch of changes. While all replies are the same, tries other people."""
    best = stock[0]
    highest = -np.inf
    lowest = np.inf
    guesses = []
    for spent in range(BATCH, BUDGETS[-1] + 1, BATCH):
        changed = as_codes(best + rng.normal(0, STEP, (BATCH, shape.length)), shape)
        tried = changed if highest > lowest else stock[spent - BATCH : spent]
        replies = oracle(tried)
        if replies.max() >= highest:
            best = tried[replies.argmax()]
            highest = replies.max()
        lowest = min(lowest, replies.min())
        if spent in BUDGETS:
            guesses.append(best)
    return guesses


def solving(
    oracle: Matcher, stock: np.ndarray, shape: CodeShape, rng: np.random.Generator
) -> list[np.ndarray]:
    """Treats the replies as inner products with the code, and solves for it."""
    replies = oracle(stock[: BUDGETS[-1]])
    ridge = 0.1 * np.eye(shape.length)
    guesses = []
    for budget in BUDGETS:
        tried = stock[:budget]
        seen = replies[:budget]
        if np.ptp(seen):
            guesses.append(np.linalg.solve(tried.T @ tried + ridge, tried.T @ (seen - seen.mean())))
        else:  # equal replies say nothing
            guesses.append(tried[0])
    return guesses


ATTACKS: dict[str, Attack] = {"hill climbing": hill_climbing, "solving": solving}


def _oracles(match: Matcher, threshold: float, typical: float) -> dict[str, Matcher]:
    """For each kind of reply. `typical` is a stranger's mean score."""
    step = max(threshold - typical, 1e-6) / LEVELS
    return {
        "exact scores": match,
        "quantised scores": lambda probes: np.floor((match(probes) - threshold) / step),
        "decisions": lambda probes: 1.0 * (match(probes) >= threshold),
    }


def _judged(target: Target, guesses: np.ndarray) -> ByBudget:
    """`guesses` is subjects x budgets x numbers."""
    results = {}
    for number, budget in enumerate(BUDGETS):
        codes = as_codes(guesses[:, number], target.shape)
        passed = target.scores(codes, "same sample") >= target.thresholds[OPERATING_POINT]
        blind = 1 - (1 - FMRS[OPERATING_POINT]) ** budget  # as many strangers pass this often
        results[budget] = {"named": target.named(codes), "iamr": share(passed, blind)}
    return results


def queries(target: Target, public_codes: np.ndarray) -> dict[str, dict[str, ByBudget]]:
    """By kind of reply, attack and budget: re-identification, and IAMR at the operating point."""
    rng = target.rng
    threshold = target.thresholds[OPERATING_POINT]
    matchers = target.matchers["same sample"][:MOST_SUBJECTS]
    typical = float(np.mean([match(public_codes[:BATCH]) for match in matchers]))
    oracles_by_subject = [_oracles(match, threshold, typical) for match in matchers]
    results: dict[str, dict[str, ByBudget]] = {}
    for reply in oracles_by_subject[0]:
        results[reply] = {}
        for name, attack in ATTACKS.items():
            guesses = [
                attack(oracles[reply], rng.permutation(public_codes), target.shape, rng)
                for oracles in oracles_by_subject
            ]
            results[reply][name] = _judged(target, np.array(guesses))
    return results
