"""Attacks by someone who has no template, but can put codes to the matcher and see what it says."""

from collections.abc import Callable
from typing import Any

import numpy as np

from veilface.experiments.audit.figures import share
from veilface.experiments.audit.schemes.scheme import Matcher
from veilface.experiments.audit.target import FMRS, Target, as_codes

A_DAY = 20  # failed attempts that the service allows against one subject; a test ties the two
BUDGETS = (10, A_DAY, 50, 100, 200, 500, 1000)
MOST_SUBJECTS = 50
BATCH = 10
OPERATING_POINT = (
    "0.01%"  # the default rule's limit for a stranger, so the most that the service would accept
)
LEVELS = 4  # of a quantised score, from a stranger's mean to the threshold

# From an oracle and a starting stock of other people's codes, to the best guess after each budget.
Attack = Callable[[Matcher, np.ndarray, np.random.Generator], list[np.ndarray]]


def hill_climbing(oracle: Matcher, stock: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Keep the best of a batch of changes. While every reply is the same, try other people's codes."""
    best, highest, lowest, guesses = stock[0], -np.inf, np.inf, []
    for spent in range(BATCH, BUDGETS[-1] + 1, BATCH):
        changed = as_codes(best + rng.normal(0, 0.04, (BATCH, len(best))))
        tried = changed if highest > lowest else stock[spent - BATCH : spent]
        replies = oracle(tried)
        if replies.max() >= highest:
            best = tried[replies.argmax()]
        highest, lowest = max(highest, replies.max()), min(lowest, replies.min())
        if spent in BUDGETS:
            guesses.append(best)
    return guesses


def solving(oracle: Matcher, stock: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Treat the replies as inner products with the code, and solve for it."""
    replies, guesses = oracle(stock[: BUDGETS[-1]]), []
    for budget in BUDGETS:
        tried, seen = stock[:budget], replies[:budget]
        solved = np.linalg.solve(
            tried.T @ tried + 0.1 * np.eye(tried.shape[1]), tried.T @ (seen - seen.mean())
        )
        guesses.append(solved if np.ptp(seen) else tried[0])
    return guesses


ATTACKS: dict[str, Attack] = {"hill climbing": hill_climbing, "solving": solving}


def _oracles(match: Matcher, threshold: float, typical: float) -> dict[str, Matcher]:
    step = max(threshold - typical, 1e-6) / LEVELS
    return {
        "exact scores": match,
        "quantised scores": lambda probes: np.floor((match(probes) - threshold) / step),
        "decisions": lambda probes: 1.0 * (match(probes) >= threshold),
    }


def queries(target: Target, public_codes: np.ndarray) -> dict[str, dict[str, dict[int, Any]]]:
    """By kind of reply, attack and budget: re-identification, and IAMR at the operating point."""
    rng = target.rng
    threshold = target.thresholds[OPERATING_POINT]
    matchers = target.matchers["same sample"][:MOST_SUBJECTS]
    typical = float(np.mean([match(public_codes[:BATCH]) for match in matchers]))
    oracles, results = [_oracles(match, threshold, typical) for match in matchers], dict[str, Any]()
    for reply in oracles[0]:
        for name, attack in ATTACKS.items():
            guesses = np.array(
                [attack(own[reply], rng.permutation(public_codes), rng) for own in oracles]
            )
            by_budget = results.setdefault(reply, {}).setdefault(name, {})
            for budget, codes in zip(BUDGETS, as_codes(guesses).swapaxes(0, 1), strict=True):
                passed = np.array(
                    [
                        match(code[None])[0] >= threshold
                        for match, code in zip(matchers, codes, strict=True)
                    ]
                )
                blind = (
                    1 - (1 - FMRS[OPERATING_POINT]) ** budget
                )  # that many strangers would pass as often
                by_budget[budget] = {"named": target.named(codes), "iamr": share(passed, blind)}
    return results
