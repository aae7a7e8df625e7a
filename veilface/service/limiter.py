"""Applies the failure limits. An attempt is on the disk before its outcome is told."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from veilface.errors import GalleryError
from veilface.service.failures import Account, Failures, Sheet
from veilface.service.limits import Limit, Limits, seconds_locked, tries_left
from veilface.service.statuses import TooManyFailuresError

MOST_IN_A_COMMIT = 100
GATHER_SECONDS = 0.04
PURGE_SECONDS = 60
NOBODY = ""  # no subject and no access token has this name


@dataclass(frozen=True)
class Attempt:
    """One verify or identify whose outcome is known, and not yet told.

    Attributes:
        caller: The access token's name.
        subject: Who was claimed or, in a search, found.
        fails: Whom it counts against: nobody for a match.
        is_search: Then a locked subject is hidden, since a refusal would confirm the guess.
    """

    caller: str
    subject: str
    fails: Literal["nobody", "caller", "both"]
    is_search: bool = False

    @property
    def accounts(self) -> tuple[Account, Account]:
        return Account("access_token", self.caller), Account("subject", self.subject)


@dataclass(frozen=True)
class Standing:
    """Where an attempt left its caller and its subject."""

    tries_left: int
    hides_subject: bool = False


Outcome = Standing | TooManyFailuresError


class Limiter:
    """One thread writes the attempts, all that are waiting in one commit.

    A commit costs a tenth of a verify. So while `is_crowded` says that the cores have other work,
    the thread lets a few attempts gather.
    """

    def __init__(self, failures: Failures, limits: Limits, is_crowded: Callable[[], bool]) -> None:
        self._failures = failures
        self._limits = limits
        self._is_crowded = is_crowded
        self._writer = ThreadPoolExecutor(1)
        self._waiting = deque[tuple[Attempt, Future[Standing]]]()
        self._locked_until: dict[Account, float] = {}  # as this process last saw
        self._fault: str | None = None  # why the last commit failed
        self._purged = 0.0

    def close(self) -> None:
        self._writer.shutdown()

    async def settle(self, attempt: Attempt) -> Standing:
        """Count an attempt. Whatever this raises, the outcome must not be told.

        Raises:
            TooManyFailuresError: The caller is locked or, except in a search, the subject.
            GalleryError: The attempt cannot be counted.
        """
        return await asyncio.wrap_future(self._submit(attempt))

    async def admit(self, caller: str, subject: str = NOBODY) -> None:
        """Call when a request arrives. A lock or a fault seen earlier may since have ended."""
        attempt = Attempt(caller, subject, fails="nobody")
        if self._fault or any(account in self._locked_until for account in attempt.accounts):
            await self.settle(attempt)

    def refuse_early(self, caller: str, subject: str = NOBODY) -> None:
        """Call just before the work. It raises what `settle` would, as far as that is known.

        Otherwise the time taken to refuse could tell a right secret from a wrong one.
        """
        if fault := self._fault:
            raise GalleryError(fault)
        for account in Attempt(caller, subject, fails="nobody").accounts:
            wait = self._locked_until.get(account, 0) - time.time()
            if wait > 0:
                raise TooManyFailuresError(account.kind, math.ceil(wait))

    def check(self) -> None:
        """Raise unless an attempt could be counted."""
        self._submit(Attempt(NOBODY, NOBODY, fails="nobody")).result()

    def forget(self, subject: str) -> int:
        """Clear a subject's failures, and say how many there were."""
        return self._failures.clear([Account("subject", subject)])

    def _submit(self, attempt: Attempt) -> Future[Standing]:
        answer = Future[Standing]()
        answer.set_running_or_notify_cancel()  # it is counted even if nobody waits for it
        self._waiting.append((attempt, answer))
        self._writer.submit(self._commit_waiting)
        return answer

    def _commit_waiting(self) -> None:
        if not self._waiting:
            return
        if self._is_crowded() and len(self._waiting) < MOST_IN_A_COMMIT:
            time.sleep(GATHER_SECONDS)
        count = min(len(self._waiting), MOST_IN_A_COMMIT)
        batch = [self._waiting.popleft() for _ in range(count)]
        try:
            with self._failures.editing() as sheet:
                outcomes = self._count(sheet, [attempt for attempt, _ in batch])
        except Exception as error:
            self._fault = f"Attempts cannot be counted. {error}"
            for _, answer in batch:
                answer.set_exception(error)
            return
        self._fault = None
        for (_, answer), outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Standing):
                answer.set_result(outcome)
            else:
                answer.set_exception(outcome)

    def _count(self, sheet: Sheet, attempts: list[Attempt]) -> list[Outcome]:
        now = time.time()
        if now - self._purged > PURGE_SECONDS:
            sheet.purge(now)
            self._purged = now
        times = sheet.times({account for attempt in attempts for account in attempt.accounts})
        outcomes = []
        lifetimes = []
        for attempt in attempts:
            outcome, charged = self._judge(attempt, times, now)
            outcomes.append(outcome)
            for account in attempt.accounts[:1] if attempt.is_search else attempt.accounts:
                longest = max(limit.seconds for limit in self._limits_of(account))
                lifetimes.append((account, longest if account in charged else 0))
        sheet.add(lifetimes, now)
        return outcomes

    def _judge(
        self, attempt: Attempt, times: dict[Account, list[float]], now: float
    ) -> tuple[Outcome, list[Account]]:
        """The outcome, and the accounts whose `times` it added to."""
        caller, subject = attempt.accounts
        caller_wait = seconds_locked(self._limits.access_token, times[caller], now)
        subject_wait = seconds_locked(self._limits.subject, times[subject], now)
        refusal = None
        if caller_wait:
            refusal = TooManyFailuresError("access_token", caller_wait)
        elif subject_wait and not attempt.is_search:
            refusal = TooManyFailuresError("subject", subject_wait)

        if refusal:
            charged = []
        elif attempt.fails == "both":
            charged = [caller, subject]
        elif attempt.fails == "caller" or subject_wait:
            charged = [caller]
        else:
            charged = []
        for account in charged:
            times[account].append(now)

        for account in attempt.accounts:
            self._note_lock(account, times[account], now)
        left = min(
            tries_left(self._limits.access_token, times[caller], now),
            tries_left(self._limits.subject, times[subject], now),
        )
        return refusal or Standing(left, hides_subject=bool(subject_wait)), charged

    def _note_lock(self, account: Account, times: list[float], now: float) -> None:
        wait = seconds_locked(self._limits_of(account), times, now)
        if wait:
            self._locked_until[account] = now + wait
        else:
            self._locked_until.pop(account, None)

    def _limits_of(self, account: Account) -> tuple[Limit, ...]:
        return self._limits.subject if account.kind == "subject" else self._limits.access_token
