"""What a gallery learns from its own people: thresholds that its own non-mated scores need."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from veilface.fusion.calibration import fit_rule, non_mated_histograms
from veilface.fusion.code import CodeShape
from veilface.fusion.decision import DecisionRule

LEAST_PEOPLE = 50
SAMPLE_SIZE = 2000  # references; more would cost time and add little
GROWTH = 1.25


def is_due(writes_then: int, writes_now: int, people: int) -> bool:
    """Whether to learn again, from counts of the subjects ever written and of those enrolled now."""
    return people >= LEAST_PEOPLE and writes_now - writes_then >= (GROWTH - 1) * people / GROWTH


@dataclass(frozen=True)
class Learned:
    """It holds nobody's code, but it describes the gallery's people, so it is stored sealed."""

    rule: DecisionRule | None = None

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        rule = json.loads(content)["rule"]
        return cls(rule and DecisionRule(**rule))

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def rule_for(self, probe: np.ndarray, least: DecisionRule) -> DecisionRule:
        """The rule for this centred probe. No threshold falls below those of `least`."""
        return least.at_least(self.rule) if self.rule else least


def learn(codes: np.ndarray, shape: CodeShape, expected: DecisionRule) -> Learned:
    """From up to SAMPLE_SIZE centred codes, one for each subject. `expected` is the pack's rule."""
    if len(codes) < LEAST_PEOPLE:
        return Learned()
    names = [str(number) for number in range(len(codes))]
    rng = np.random.default_rng(0)
    face, iris = (
        non_mated_histograms(h[:200], names[:200], names[:200], rng) for h in shape.halves(codes)
    )
    return Learned(fit_rule(face, iris))
