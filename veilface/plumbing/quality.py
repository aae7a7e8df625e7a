"""How good a capture is, in the form that the face and the iris stages share."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Quality:
    """A capture's score from 0 to 100, which is that of its weakest part.

    Attributes:
        score: Higher is better.
        parts: The score of each named part, such as `sharpness`.
        advice: What would raise the score, or None if the capture is good enough to enrol.
    """

    score: int
    parts: Mapping[str, int]
    advice: str | None = None
