"""What a gallery asks of whatever keeps its references, as surrogates or as ciphertexts."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from veilface.fusion.decision import DecisionRule, Scores, compare, likeliest, ranking
from veilface.gallery.keys.keyring import Key, Keyring
from veilface.gallery.keys.subject_secrets import Secret
from veilface.gallery.stores.state import History, Judge
from veilface.packs.pack import ModelPack
from veilface.packs.samples import Probe

Codes = dict[str, np.ndarray]  # by eye, as they are stored: not centred
Amend = Callable[[Key, History], History]
Owner = TypeVar("Owner")


@dataclass(frozen=True)
class Enrolment:
    """A request to store one subject."""

    subject: str
    codes: Codes = field(repr=False)
    replace: bool = False
    secret: Secret | None = None


@dataclass(frozen=True)
class Compared:
    scores: dict[str, Scores]  # by eye
    judge: Judge
    history: History


@dataclass(frozen=True)
class Shortlist:
    scores: dict[str, list[Scores]]  # by subject, for each eye
    judge: Judge
    history: History
    searched: int  # references
    not_searched: int = 0  # subjects


class Store(Protocol):
    """Another process can upgrade the pack at any time, so scores say which pack they are for."""

    @property
    def keyring(self) -> Keyring: ...

    @property
    def mark(self) -> str:
        """Of the place, which tells this gallery from its copies."""

    @property
    def pack(self) -> ModelPack:
        """As of the last call."""

    def enroll(self, enrolments: Sequence[Enrolment]) -> None:
        """All or nothing, and durable on return."""

    def scores(self, subject: str, probe: Probe, secret: Secret | None = None) -> Compared: ...

    def search(self, probe: Probe, count: int) -> Shortlist: ...

    def subjects(self) -> dict[str, bool]:
        """Each subject, and whether they hold a secret of their own."""

    def ids(self) -> list[str]:
        """Every id that is stored, also of a record that fails its check."""

    def history(self) -> History: ...

    def remove(self, subjects: Collection[str], amend: Amend) -> None:
        """All or nothing. `amend` gives the next history, once all are known to be enrolled."""

    def rotate_key(self, revoke_copies: bool) -> None: ...

    def upgrade(self, pack: ModelPack) -> None: ...

    def close(self) -> None: ...


def probe_from(pack: ModelPack, code: np.ndarray) -> Probe:
    """A code in stored form as a probe, taken to be of the best quality."""
    return Probe(code, pack.centring(code), 100, 100, pack.rule)


def compare_with(pack: ModelPack, probe: Probe, codes: Codes) -> dict[str, Scores]:
    """By eye, against codes in stored form."""
    return {
        eye: compare(probe.centred, pack.centring(code), pack.shape) for eye, code in codes.items()
    }


def shortlist(
    fused: np.ndarray,
    scores_at: Callable[[np.ndarray], Scores],
    owner_at: Callable[[int], Owner | None],
    rule: DecisionRule,
    count: int,
    references: int,
    gaps: int = 0,
) -> list[Owner]:
    """The `count` likeliest subjects, best first.

    Args:
        fused: A score for each row.
        scores_at: Both traits' scores, for some rows.
        owner_at: A row's subject, or None if it is a gap.
        references: How many rows have a subject.
        gaps: How many rows have none, and yet may stand among the best.
    """
    wanted = min(2 * count, references) + gaps  # a subject has two eyes at most
    best = likeliest(fused, wanted, rule.fused_threshold())
    scores = scores_at(best)
    order = np.argsort(-ranking(scores, rule.accepts(scores)))
    owners: dict[Owner, None] = {}
    for row in best[order].tolist():
        owner = owner_at(row)
        if owner is not None:
            owners[owner] = None
        if len(owners) == count:
            break
    return list(owners)
