"""A learned keyed template: a small network's output for a code and a key, trained with the secure triplet loss."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.experiments.audit.schemes.scheme import RecordKey, Scheme
from veilface.fusion.code import CODE_LENGTH
from veilface.training.optimizer import optimizers

KEY_BITS, WIDTH, BATCH = 32, 256, 128


class KeyedNetwork(nn.Module):
    """The key scales each layer's outputs, which mixes it with the code far sooner than joining the two does."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Linear(a, b) for a, b in pairwise([CODE_LENGTH, WIDTH, WIDTH])
        )
        self.gains = nn.ModuleList(nn.Linear(KEY_BITS, WIDTH) for _ in self.layers)
        self.head = nn.Linear(WIDTH, CODE_LENGTH)

    def forward(self, codes: Tensor, keys: Tensor) -> Tensor:
        x = codes * CODE_LENGTH**0.5
        for layer, gain in zip(self.layers, self.gains, strict=True):
            x = (layer(x) * gain(keys)).tanh()
        return functional.normalize(self.head(x))


def _signs(rng: np.random.Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.choice(np.array([-1, 1], np.float32), shape))


def _train(pairs: np.ndarray, margin: float, steps: int) -> KeyedNetwork:
    """The same person under the same key must be nearer than any other person or key."""
    torch.manual_seed(0)
    network, rng = KeyedNetwork(), np.random.default_rng(0)
    both = optimizers(network, 0.003, 1e-3)
    for _ in range(steps):
        # Flipped signs make new people, whose two captures differ as real ones do.
        chosen = torch.from_numpy(pairs[rng.integers(len(pairs), size=BATCH)]) * _signs(
            rng, BATCH, 1, CODE_LENGTH
        )
        (first, second) = chosen.unbind(1)
        key = _signs(rng, 1, KEY_BITS)
        other_key = _signs(rng, BATCH, KEY_BITS)
        anchor = network(first, key)
        mate = network(second, key)
        rekeyed = network(second, other_key)
        others = torch.cat([(anchor @ mate.T).fill_diagonal_(-1), anchor @ rekeyed.T], dim=1)
        (margin + others.amax(1) - (anchor * mate).sum(1)).relu().mean().backward()
        for optimizer in both:
            optimizer.step()
            optimizer.zero_grad()
    return network.requires_grad_(False)


class SecureTriplet(Scheme):
    name = "learned (secure triplet loss)"

    def __init__(
        self, steps: int = 300, margin: float = 0.5, network: KeyedNetwork | None = None
    ) -> None:
        self.steps = steps
        self.margin = margin
        self._network = network or KeyedNetwork().requires_grad_(False)

    def candidates(self, pairs: np.ndarray) -> Sequence[Scheme]:
        return [
            SecureTriplet(self.steps, margin, _train(pairs, margin, self.steps))
            for margin in (0.3, 0.6)
        ]

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        return self._network(
            torch.tensor(codes, dtype=torch.float32), _signs(key.rng(), 1, KEY_BITS)
        ).numpy()
