"""The training loop: schedule, progress, metrics log, checkpoints and resume."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from veilface.errors import VeilfaceError

CHECKPOINT_SECONDS = 60
WARM_UP_STEPS = 20

# Takes the step's random numbers and the share of training that is done.
# Fills the gradients, and returns the losses by name.
Step = Callable[[np.random.Generator, float], dict[str, Tensor]]


def pick_device(wanted: str | None = None) -> str:
    """The wanted device, or else the fastest. Raises VeilfaceError if it is not there."""
    if wanted not in (None, "cpu") and not torch.cuda.is_available():
        raise VeilfaceError(f"There is no {wanted} device. Use --device cpu.")
    return wanted or ("cuda" if torch.cuda.is_available() else "cpu")


def _pace(number: int, steps: int) -> float:
    """The share of the full learning rate: a short rise, then a straight fall."""
    return min(number / WARM_UP_STEPS, 1.01 - number / steps)


@dataclass(frozen=True)
class Run:
    """Where and how to train. The folder holds checkpoints, logs and previews."""

    folder: Path
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(self.seed)

    def batch(self, pictures: Sequence[np.ndarray] | np.ndarray) -> Tensor:
        """Pictures of height x width (x channels) as one float batch, channels last in memory."""
        stacked = torch.from_numpy(np.stack([np.atleast_3d(picture) for picture in pictures]))
        return stacked.to(self.device).permute(0, 3, 1, 2).float()

    def place(self, network: nn.Module) -> None:
        """Moves a network to the run's device, channels last in memory."""
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def half_precision(self) -> torch.autocast:
        """Computes in bfloat16 where the hardware has it: about 1.6 times as fast on a CPU."""
        if self.device == "cpu":
            has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
            return torch.autocast("cpu", enabled=has_bfloat16)
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(False))

    def fit(
        self, name: str, network: nn.Module, optimizers: list[Optimizer], step: Step, steps: int
    ) -> None:
        """Trains for `steps` steps, carrying on from the checkpoint called `name` if there is one.

        Raises:
            VeilfaceError: The checkpoint is of a run with another length or seed.
        """
        checkpoint = self.folder / f"{name}.checkpoint.safetensors"
        done = self._resume(checkpoint, network, optimizers, steps) if checkpoint.exists() else 0
        rates = [optimizer.param_groups[0]["lr"] for optimizer in optimizers]
        history: dict[str, list[float]] = defaultdict(list)
        saved_at = time.monotonic()
        network.train()
        with Progress() as progress:
            task = progress.add_task(name, total=steps, completed=done)
            for number in range(done + 1, steps + 1):
                # Each step has its own seed, so a resumed run equals an unbroken one.
                rng = np.random.default_rng([self.seed, number])
                torch.manual_seed(int(rng.integers(2**62)))
                for optimizer, rate in zip(optimizers, rates, strict=True):
                    optimizer.param_groups[0]["lr"] = rate * _pace(number, steps)
                    optimizer.zero_grad()
                for label, loss in step(rng, number / steps).items():
                    history[label].append(loss.item())
                for optimizer in optimizers:
                    optimizer.step()
                progress.advance(task)
                if number == steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._save(checkpoint, network, optimizers, number, steps)
                    means = self._log(name, number, history)
                    progress.update(task, description=f"{name} {means}")
                    history.clear()
                    saved_at = time.monotonic()
        network.eval()

    def _log(self, name: str, number: int, history: dict[str, list[float]]) -> dict[str, float]:
        """Appends each loss's mean to the log, and returns the means."""
        means = {label: round(float(np.mean(values)), 4) for label, values in history.items()}
        with (self.folder / f"{name}.log.jsonl").open("a") as log:
            print(json.dumps({"step": number, **means}), file=log)
        return means

    def _save(
        self, path: Path, network: nn.Module, optimizers: list[Optimizer], done: int, steps: int
    ) -> None:
        tensors = {f"network/{key}": value for key, value in network.state_dict().items()}
        for number, optimizer in enumerate(optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in state.items()}
        tensors["progress"] = torch.tensor([done, steps, self.seed])
        partial = path.with_suffix(".partial")
        save_file({key: value.contiguous() for key, value in tensors.items()}, partial)
        partial.replace(path)

    def _resume(
        self, path: Path, network: nn.Module, optimizers: list[Optimizer], steps: int
    ) -> int:
        tensors = load_file(path)
        done, planned, seed = tensors.pop("progress").tolist()
        if (planned, seed) != (steps, self.seed):
            raise VeilfaceError(
                f"{path} is from a run of {planned} steps with seed {seed}. "
                "Use those options to resume it, or another run folder to start again."
            )
        weights = {}
        states = [optimizer.state_dict() for optimizer in optimizers]
        for key, value in tensors.items():
            match key.split("/"):
                case ["network", name]:
                    weights[name] = value
                case [number, index, name]:
                    by_weight = states[int(number)]["state"]
                    by_weight.setdefault(int(index), {})[name] = value
        network.load_state_dict(weights)
        for optimizer, state in zip(optimizers, states, strict=True):
            optimizer.load_state_dict(state)
        return done
