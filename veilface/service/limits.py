"""How many failed attempts the service allows."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from veilface.errors import VeilfaceError

Locked = Literal["subject", "access_token"]

_SECONDS_IN = {"s": 1, "m": 60, "h": 60 * 60, "d": 24 * 60 * 60}


@dataclass(frozen=True)
class Limit:
    """At most `failures` in any `seconds`."""

    failures: int
    seconds: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a limit such as `5/15m`, or raise VeilfaceError."""
        found = re.fullmatch(r"([1-9][0-9]{0,5})/([1-9][0-9]{0,5})([smhd])", text.strip())
        if not found:
            raise VeilfaceError(
                f"{text!r} is not a limit. Write the failures allowed, a slash, "
                "and a time in s, m, h or d, as in 5/15m."
            )
        failures, count, unit = found.groups()
        return cls(int(failures), int(count) * _SECONDS_IN[unit])


SUBJECT_LIMITS = (Limit(5, 15 * 60), Limit(20, 24 * 60 * 60))
ACCESS_TOKEN_LIMITS = (Limit(100, 15 * 60),)


@dataclass(frozen=True)
class Limits:
    """What holds for each subject, and for each access token."""

    subject: tuple[Limit, ...] = SUBJECT_LIMITS
    access_token: tuple[Limit, ...] = ACCESS_TOKEN_LIMITS


@dataclass(frozen=True)
class Standing:
    """Where an attempt left its caller and its subject.

    Attributes:
        tries_left: How many more failures are answered before either is locked.
        locked: Who is locked, if no try is left.
        seconds: For how long.
    """

    tries_left: int
    locked: Locked | None = None
    seconds: int | None = None


def seconds_locked(limits: Sequence[Limit], failures: Sequence[float], now: float) -> int:
    """The wait until the next attempt, or 0. `failures` are times, oldest first."""
    end = now
    for limit in limits:
        if len(failures) >= limit.failures:
            end = max(end, failures[-limit.failures] + limit.seconds)
    return math.ceil(end - now)


def tries_left(limits: Sequence[Limit], failures: Sequence[float], now: float) -> int:
    """How many more failures are answered before a lock."""
    left = []
    for limit in limits:
        recent = sum(time + limit.seconds > now for time in failures)
        left.append(max(0, limit.failures - recent))
    return min(left)
