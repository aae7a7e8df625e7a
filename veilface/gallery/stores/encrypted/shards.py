"""Keeps the blocks in memory for searches. SEAL's binding holds the GIL, so large galleries use helper processes."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, cast

import seal

from veilface.errors import GalleryError
from veilface.gallery.stores.encrypted import scheme
from veilface.gallery.stores.encrypted.scheme import BLOCK
from veilface.plumbing.workers import CORES

Replies = dict[int, tuple[bytes, bytes]]  # by block
SMALL_GALLERY = 8  # blocks, which this process searches alone


class Shard:
    def __init__(self) -> None:
        self._blocks: dict[int, list[seal.Ciphertext]] = {}

    def load(self, number: int, ciphertexts: list[bytes]) -> None:
        self._blocks[number] = scheme.load(ciphertexts, BLOCK.ciphertexts)

    def search(self, probe: list[bytes]) -> Replies:
        loaded = scheme.load(probe, BLOCK.ciphertexts)
        return {number: scheme.score_block(block, loaded) for number, block in self._blocks.items()}


class Helper:
    """A shard in a child process, which ends when its input closes. Only these two share the pipes."""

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

    def search(
        self, probe: list[bytes], revisions: dict[int, int], read: Callable[[int], list[bytes]]
    ) -> Replies:
        """`read` gives a block whose revision is not the one in memory."""
        scheme.load(probe, BLOCK.ciphertexts)  # refuse a bad probe before a helper sees it
        with self._lock:
            try:
                for number, revision in revisions.items():
                    if self._revisions.get(number) != revision:
                        self._load(number, read(number))
                        self._revisions[number] = revision
                for helper in self._helpers:
                    helper.start("search", probe)
                replies = self._own.search(probe)
                for helper in self._helpers:
                    replies |= helper.result()
            except BaseException as error:
                self.close()  # the next search starts afresh
                if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                    raise GalleryError(
                        "A search process stopped, perhaps for lack of memory. Try again."
                    ) from None
                raise
        return replies

    def _load(self, number: int, ciphertexts: list[bytes]) -> None:
        if not (owner := number % CORES if number >= SMALL_GALLERY else 0):
            self._own.load(number, ciphertexts)
            return
        self._helpers += [Helper() for _ in range(owner - len(self._helpers))]
        self._helpers[owner - 1].start("load", number, ciphertexts)
        self._helpers[owner - 1].result()

    def close(self) -> None:
        for helper in self._helpers:
            helper.close()
        self._own, self._helpers, self._revisions = Shard(), [], {}


if __name__ == "__main__":
    shard = Shard()
    with suppress(EOFError, BrokenPipeError):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(shard, method)(*arguments), sys.stdout.buffer)
            sys.stdout.buffer.flush()
