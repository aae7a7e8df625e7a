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

# Takes the step's random numbers and the share of training done. Fills the gradients, and returns the losses.
Step = Callable[[np.random.Generator, float], dict[str, Tensor]]


def pick_device(wanted: str | None = None) -> str:
    if wanted not in (None, "cpu") and not torch.cuda.is_available():
        raise VeilfaceError(f"There is no {wanted} device. Use --device cpu.")
    return wanted or ("cuda" if torch.cuda.is_available() else "cpu")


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
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def half_precision(self) -> torch.autocast:
        """Compute in bfloat16 where the hardware has it, which is about 1.6 times as fast on a CPU."""
        if self.device == "cpu":
            return torch.autocast(
                "cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False)
            )
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(False))

    def fit(
        self, name: str, network: nn.Module, optimizers: list[Optimizer], step: Step, steps: int
    ) -> None:
        """Train for `steps` steps, carrying on from the checkpoint called `name` if there is one."""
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
                    optimizer.param_groups[0]["lr"] = rate * min(number / 20, 1.01 - number / steps)
                    optimizer.zero_grad()
                for label, loss in step(rng, number / steps).items():
                    history[label].append(loss.item())
                for optimizer in optimizers:
                    optimizer.step()
                progress.advance(task)
                if number == steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._save(checkpoint, network, optimizers, number, steps)
                    means = {
                        label: round(float(np.mean(values)), 4) for label, values in history.items()
                    }
                    with (self.folder / f"{name}.log.jsonl").open("a") as log:
                        print(json.dumps({"step": number, **means}), file=log)
                    progress.update(task, description=f"{name} {means}")
                    history.clear()
                    saved_at = time.monotonic()
        network.eval()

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
        weights, states = {}, [optimizer.state_dict() for optimizer in optimizers]
        for key, value in tensors.items():
            match key.split("/"):
                case ["network", name]:
                    weights[name] = value
                case [number, index, name]:
                    states[int(number)]["state"].setdefault(int(index), {})[name] = value
        network.load_state_dict(weights)
        for optimizer, state in zip(optimizers, states, strict=True):
            optimizer.load_state_dict(state)
        return done
