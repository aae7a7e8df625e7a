"""Keeps the blocks in memory for searches.

SEAL's binding holds the GIL, so a large gallery is shared among helper processes.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, Self, cast

from veilface.errors import GalleryError
from veilface.fusion.code import CodeShape
from veilface.gallery.stores.encrypted import scheme
from veilface.plumbing.workers import CORES

Replies = dict[int, tuple[bytes, bytes]]  # by block
SMALL_GALLERY = 8  # blocks, which this process searches alone


class Shard:
    def __init__(self) -> None:
        self._blocks: dict[int, list[scheme.Ciphertext]] = {}

    def load(self, shape: CodeShape, number: int, ciphertexts: list[bytes]) -> None:
        self._blocks[number] = scheme.load(ciphertexts, shape.length)

    def search(self, shape: CodeShape, probe: list[bytes]) -> Replies:
        loaded = scheme.load(probe, shape.length)
        return {
            number: scheme.score_block(shape, block, loaded)
            for number, block in self._blocks.items()
        }


class Helper:
    """A shard in a child process, which ends when its input closes."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)

    def start(self, method: str, *arguments: object) -> None:
        pickle.dump((method, arguments), self._input)
        self._input.flush()

    def result(self) -> Any:
        return pickle.load(self._output)

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.communicate()


class Shards:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._own = Shard()
        self._helpers = list[Helper]()
        self._revisions = dict[int, int]()

    @contextmanager
    def turn(self) -> Iterator[Self]:
        """Around a `refresh` and its `search`."""
        with self._lock:
            yield self

    def refresh(
        self, shape: CodeShape, revisions: dict[int, int], read: Callable[[int], list[bytes]]
    ) -> None:
        """`read` gives a block whose revision is not the one in memory."""
        with self._restarting_on_error():
            for number, revision in revisions.items():
                if self._revisions.get(number) != revision:
                    self._load(shape, number, read(number))
                    self._revisions[number] = revision

    def search(self, shape: CodeShape, probe: list[bytes]) -> Replies:
        with self._restarting_on_error():
            for helper in self._helpers:
                helper.start("search", shape, probe)
            replies = self._own.search(shape, probe)
            for helper in self._helpers:
                replies |= helper.result()
        return replies

    def close(self) -> None:
        for helper in self._helpers:
            helper.close()
        self._own = Shard()
        self._helpers = []
        self._revisions = {}

    def _load(self, shape: CodeShape, number: int, ciphertexts: list[bytes]) -> None:
        owner = number % CORES if number >= SMALL_GALLERY else 0
        if owner == 0:
            self._own.load(shape, number, ciphertexts)
            return
        while len(self._helpers) < owner:
            self._helpers.append(Helper())
        self._helpers[owner - 1].start("load", shape, number, ciphertexts)
        self._helpers[owner - 1].result()

    @contextmanager
    def _restarting_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.close()  # the next search starts afresh
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise GalleryError(
                    "A search process stopped, perhaps for lack of memory. Try again."
                ) from None
            raise


if __name__ == "__main__":
    shard = Shard()
    with suppress(EOFError, BrokenPipeError):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(shard, method)(*arguments), sys.stdout.buffer)
            sys.stdout.buffer.flush()
