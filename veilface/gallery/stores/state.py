"""What every kind of gallery keeps about itself, sealed, and what it learns from its people."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np

from veilface.errors import EditedError
from veilface.fusion import own_scores
from veilface.fusion.decision import DecisionRule
from veilface.fusion.own_scores import Learned
from veilface.gallery.keys.keyring import Sealer
from veilface.packs.pack import ModelPack
from veilface.packs.samples import Probe


@dataclass(frozen=True)
class History:
    """Which removals a gallery or an export has been through.

    Attributes:
        home: The mark of the place where it was last written. Empty in format 1.
        seen: The time of the last removal that it has taken in from each source: a place, and
            the file that recorded removals there.
    """

    home: str = ""
    seen: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class State:
    """The defaults describe a gallery of format 1.

    Attributes:
        centring: The digest of the centring of the codes that searches use.
        people: How many subjects are enrolled.
        writes: How many times a subject was written or removed.
        learned: The SHA-256 of the sealed `Learned`, or None while that is still to be done.
        learned_at: What `writes` was then.
    """

    centring: str = ""
    people: int = 0
    writes: int = 0
    learned: str | None = None
    learned_at: int = 0
    history: History = field(default_factory=History)

    @classmethod
    def open(cls, sealer: Sealer, sealed: bytes) -> Self:
        values = json.loads(sealer.open(sealed, "state"))
        history = History(**values.pop("history"))
        return cls(**values, history=history)

    def seal(self, sealer: Sealer) -> bytes:
        return sealer.seal(json.dumps(asdict(self)).encode(), "state")

    def after_writes(self, count: int, newcomers: int) -> Self:
        return replace(self, writes=self.writes + count, people=self.people + newcomers)

    def has_learned(self, pack: ModelPack) -> bool:
        """Whether what is stored holds for this pack's centring."""
        return self.learned is not None and self.centring == pack.centring.digest

    def must_learn(self, pack: ModelPack) -> bool:
        is_due = own_scores.is_due(self.learned_at, self.writes, self.people)
        return is_due or not self.has_learned(pack)

    def with_learned(self, sealed: bytes) -> Self:
        return replace(self, learned=hashlib.sha256(sealed).hexdigest(), learned_at=self.writes)

    def open_learned(self, sealer: Sealer, sealed: bytes) -> Learned:
        if hashlib.sha256(sealed).hexdigest() != self.learned:
            raise EditedError(
                "The thresholds that the gallery learned were edited, deleted or damaged. "
                "`veilface upgrade` (Gallery.upgrade) learns them again."
            )
        return Learned.from_bytes(sealer.open(sealed, "thresholds"))


def learn(pack: ModelPack, centred_codes: np.ndarray) -> Learned:
    return own_scores.learn(centred_codes, pack.shape, pack.rule)


def seal_learned(sealer: Sealer, learned: Learned) -> bytes:
    return sealer.seal(learned.to_bytes(), "thresholds")


@dataclass(frozen=True)
class Judge:
    """A gallery's pack and what it had learned, at the moment when scores were made."""

    pack: ModelPack
    learned: Learned

    def rule_for(self, probe: Probe) -> DecisionRule:
        return self.learned.rule_for(probe.centred, probe.rule)
