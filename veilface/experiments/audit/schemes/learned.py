"""A small network's output for a code and a key, trained with the secure triplet loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.experiments.audit.schemes.scheme import RecordKey, Scheme
from veilface.training.optimizer import optimizers

KEY_BITS = 32
WIDTH = 256
BATCH = 128


class KeyedNetwork(nn.Module):
    """The key scales each layer's outputs. That mixes it in far sooner than a longer input does."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(length, WIDTH), nn.Linear(WIDTH, WIDTH)])
        self.gains = nn.ModuleList(nn.Linear(KEY_BITS, WIDTH) for _ in self.layers)
        self.head = nn.Linear(WIDTH, length)

    def forward(self, codes: Tensor, keys: Tensor) -> Tensor:
        x = codes * codes.shape[1] ** 0.5
        for layer, gain in zip(self.layers, self.gains, strict=True):
            x = (layer(x) * gain(keys)).tanh()
        return functional.normalize(self.head(x))


def _signs(rng: np.random.Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.choice(np.array([-1, 1], np.float32), shape))


def _train(pairs: np.ndarray, margin: float, steps: int) -> KeyedNetwork:
    """The same person under the same key must be nearer than any other person or key."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    length = pairs.shape[-1]
    network = KeyedNetwork(length)
    both = optimizers(network, 0.003, 1e-3)
    for _ in range(steps):
        chosen = torch.from_numpy(pairs[rng.integers(len(pairs), size=BATCH)])
        # Flipped signs make new people, whose two captures differ as real ones do.
        first, second = (chosen * _signs(rng, BATCH, 1, length)).unbind(1)
        key = _signs(rng, 1, KEY_BITS)
        other_key = _signs(rng, BATCH, KEY_BITS)
        anchor = network(first, key)
        mate = network(second, key)
        rekeyed = network(second, other_key)
        others = torch.cat([(anchor @ mate.T).fill_diagonal_(-1), anchor @ rekeyed.T], dim=1)
        shortfall = margin + others.amax(1) - (anchor * mate).sum(1)
        shortfall.relu().mean().backward()
        for optimizer in both:
            optimizer.step()
            optimizer.zero_grad()
    return network.requires_grad_(False)


class SecureTriplet(Scheme):
    """Only its `candidates`, which are trained, can protect a code."""

    name = "learned (secure triplet loss)"

    def __init__(
        self, steps: int = 300, margin: float = 0.5, network: KeyedNetwork | None = None
    ) -> None:
        self.steps = steps
        self.margin = margin
        self._network = network

    def candidates(self, pairs: np.ndarray) -> Sequence[Scheme]:
        return [
            SecureTriplet(self.steps, margin, _train(pairs, margin, self.steps))
            for margin in (0.3, 0.6)
        ]

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        assert self._network, "take one of its candidates"
        key_bits = _signs(key.rng(), 1, KEY_BITS)
        return self._network(torch.tensor(codes, dtype=torch.float32), key_bits).numpy()
