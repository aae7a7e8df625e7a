"""open-iris's IrisCode, run in an environment of its own: its pins cannot sit beside veilface's libraries."""

import atexit
import base64
import json
import subprocess
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from veilface.errors import CaptureError, UnavailableError, VeilfaceError
from veilface.experiments.evaluation.cache import Cache, Keyed, digest, stacked
from veilface.iris.segment import Segmentation, segment
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import ImageSource, load_eye
from veilface.plumbing.network import Network

WORKER = Path(__file__).with_name("iriscode_worker.py")
SEGMENTER_HUB_ID = "Worldcoin/iris-semantic-segmentation"
MOST_PAIRS = 200_000  # a comparison takes milliseconds, so a larger study's references are sampled

_idle: dict[Path, deque[subprocess.Popen]] = defaultdict(deque)


@atexit.register
def _stop_workers() -> None:
    for process in (process for processes in _idle.values() for process in processes):
        process.communicate()


def _text(array: np.ndarray) -> str:
    return base64.b64encode(array.astype(np.uint8).tobytes()).decode()


@dataclass(frozen=True)
class OpenIris:
    environment: Path
    boundaries: Network  # veilface's segmenter
    own_segmenter: str = ""  # "hub" or an ONNX file, to use open-iris's segmentation instead

    def ask(self, verb: str, *arguments: object) -> Any:
        try:
            process = _idle[self.environment].pop()
        except IndexError:
            command = [str(self.environment / "bin" / "python"), "-I", str(WORKER)]
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps([verb, arguments]), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            raise VeilfaceError(
                f"open-iris stopped. Rebuild {self.environment} with: make open-iris"
            )
        _idle[self.environment].append(process)
        if "error" in (reply := json.loads(line)):
            raise VeilfaceError(f"open-iris failed: {reply['error']}")
        return reply["result"]

    def version(self) -> str:
        if not (self.environment / "bin" / "python").exists():
            raise UnavailableError(
                f"open-iris is not in {self.environment}. In veilface's folder, run: make open-iris"
            )
        try:
            return str(self.ask("ready", self.own_segmenter))
        except VeilfaceError as error:
            hint = f" Download {SEGMENTER_HUB_ID} and pass its ONNX file to --open-iris-segmenter."
            raise UnavailableError(f"{error}{hint if self.own_segmenter else ''}") from None

    def encode(self, eye: np.ndarray, found: Segmentation) -> np.ndarray:
        angles = np.linspace(0, 2 * np.pi, 512, endpoint=False)
        circles = (circle.points(angles).tolist() for circle in (found.pupil, found.iris))
        text = self.ask("encode", _text(eye), eye.shape, _text(found.clear_in(eye) < 0.5), *circles)
        return np.frombuffer(base64.b64decode(text), np.uint8)

    def template(self, source: ImageSource) -> np.ndarray:
        eye = load_eye(source)
        if self.own_segmenter:
            if text := self.ask(
                "segment_and_encode", _text(eye.pixels), eye.pixels.shape, self.own_segmenter
            ):
                return np.frombuffer(base64.b64decode(text), np.uint8)
        elif found := segment(self.boundaries, eye.pixels):
            return self.encode(eye.pixels, found)
        raise CaptureError(eye.name, "no usable iris found")

    def similarities(
        self, probe: np.ndarray, references: Sequence[np.ndarray | None]
    ) -> np.ndarray:
        """1 less the Hamming distance, at the best shift."""
        scores = np.full(len(references), np.nan)
        present = [reference is not None for reference in references]
        scores[present] = self.ask(
            "match", _text(probe), [_text(r) for r in references if r is not None]
        )
        return 1 - scores


class IrisCodeMatcher:
    def __init__(
        self, environment: Path, pack: ModelPack, cache: Cache, own_segmenter: str = ""
    ) -> None:
        self.open_iris = OpenIris(
            environment.absolute(), pack.networks["iris_segmenter"], own_segmenter
        )
        version, self._cache = self.open_iris.version(), cache
        segmenter = (
            own_segmenter if own_segmenter in ("", "hub") else cache.key_of(Path(own_segmenter))
        )
        self._key = digest("open-iris", version, pack.digest, segmenter)
        self.description = f"open-iris {version}'s IrisCode, on {'its own' if segmenter else 'veilface'} boundaries"

    def templates(self, eyes: Sequence[Path]) -> list[np.ndarray | None]:
        return self._cache.map(self._key, self.open_iris.template, eyes, "IrisCodes", np.uint8)

    def compare(
        self, probes: Sequence[np.ndarray | None], others: Sequence[Sequence[np.ndarray | None]]
    ) -> np.ndarray:
        """Each probe against its own list of templates."""
        rows = [
            None
            if p is None
            else Keyed(digest(*(b"" if t is None else t.tobytes() for t in [p, *own])), (p, own))
            for p, own in zip(probes, others, strict=True)
        ]
        found = self._cache.map(
            f"{self._key}/match", _Row(self.open_iris), rows, "Matching IrisCodes"
        )
        return stacked(found, len(others[0]))

    def scores(
        self, probes: Sequence[Path], references: Sequence[Path], owners: np.ndarray
    ) -> np.ndarray:
        """`owners` gives each probe's own reference, which is always compared."""
        templates = self.templates(references)
        rng = np.random.default_rng(0)
        count = len(references)
        width = min(count, max(2, MOST_PAIRS // len(probes)))
        chosen = np.array(
            [
                (own + np.r_[0, 1 + rng.permutation(count - 1)[: width - 1]]) % count
                for own in owners
            ]
        )
        scores = np.full((len(probes), count), np.nan, np.float32)
        found = self.compare(
            self.templates(probes), [[templates[n] for n in row] for row in chosen]
        )
        np.put_along_axis(scores, chosen, found, axis=1)
        return scores


@dataclass(frozen=True)
class _Row:
    open_iris: OpenIris

    def __call__(self, row: Keyed) -> np.ndarray:
        return self.open_iris.similarities(*row.value)
