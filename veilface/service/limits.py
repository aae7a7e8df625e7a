"""How many failed attempts the service allows, and so how many the audit makes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limit:
    failures: int
    seconds: int


SUBJECT_LIMITS = (Limit(5, 15 * 60), Limit(20, 24 * 60 * 60))
TOKEN_LIMITS = (Limit(100, 15 * 60),)
