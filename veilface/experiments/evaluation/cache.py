"""Results kept by the content of their inputs, so that a run resumes, and a second one only redraws."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sql

from veilface.errors import CaptureError
from veilface.fusion.code import HALF_LENGTH
from veilface.gallery.keys.keyring import Part, encode
from veilface.gallery.stores.database import Database
from veilface.packs.extractor import Attempt
from veilface.packs.pack import ModelPack
from veilface.plumbing.workers import LOCAL, Workers

VERSION = 1  # raise it when the same key would give another result
COMMIT_EVERY = 200
NOTICE = """This folder holds personal data: features, generated faces and scores made from people's faces and irises,
and figures that show them. Protect it as you do the data set, and delete it with the data set.
"""

_RESULTS = sql.Table(
    "results",
    sql.MetaData(),
    sql.Column("key", sql.Text, primary_key=True),
    sql.Column("value", sql.LargeBinary, nullable=False),
)


def digest(*parts: Part) -> str:
    return hashlib.sha256(encode(VERSION, *parts)).hexdigest()[:32]


@dataclass(frozen=True)
class Keyed:
    """An item for a cached task, with a key that stands for its content."""

    key: str
    value: Any


class Cache:
    def __init__(self, out: Path, workers: Workers = LOCAL) -> None:
        self.folder, self._workers = out / "cache", workers
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        (out / "PERSONAL-DATA.txt").write_text(NOTICE)
        (self.folder / ".gitignore").write_text("*\n")
        self._database = Database(self.folder / "results.sqlite", create=True)
        self._known = dict[str, bytes]()
        self._file_key = cache(lambda path: digest(path.read_bytes()))
        with self._database.transaction(write=True) as connection:
            _RESULTS.create(connection, checkfirst=True)

    def close(self) -> None:
        self._database.close()

    def key_of(self, item: Any) -> str:
        """Of a file, or of anything with a `key`."""
        return self._file_key(item) if isinstance(item, Path) else item.key

    def blob(self, key: str, make: Callable[[], bytes]) -> bytes:
        self._fetch([key])
        if key not in self._known:
            self._keep({key: make()})
        return self._known[key]

    def map(
        self,
        kind: str,
        task: Callable[[Any], np.ndarray],
        items: Sequence[Any],
        description: str,
        dtype: type = np.float32,
    ) -> list[np.ndarray | None]:
        """A flat array for each item, or None where the item is None or refused. `kind` stands for the task."""
        keys = [item and f"{kind}/{self.key_of(item)}" for item in items]
        self._fetch(list(filter(None, keys)))
        missing = {
            key: item
            for key, item in zip(keys, items, strict=True)
            if key and key not in self._known
        }
        results = zip(
            missing,
            self._workers.map(Attempt(task), list(missing.values()), description),
            strict=True,
        )
        while batch := dict(islice(results, COMMIT_EVERY)):
            self._keep(
                {
                    k: b"" if isinstance(r, CaptureError) else r.astype(dtype).tobytes()
                    for k, r in batch.items()
                }
            )
        return [
            np.frombuffer(self._known[key], dtype) if key and self._known[key] else None
            for key in keys
        ]

    def _fetch(self, keys: list[str]) -> None:
        wanted = [key for key in keys if key not in self._known]
        with self._database.transaction() as connection:
            for start in range(0, len(wanted), 500):
                rows = connection.execute(
                    _RESULTS.select().where(_RESULTS.c.key.in_(wanted[start : start + 500]))
                )
                self._known |= {row.key: row.value for row in rows}

    def _keep(self, values: dict[str, bytes]) -> None:
        with self._database.transaction(write=True) as connection:
            rows = [{"key": key, "value": value} for key, value in values.items()]
            connection.execute(_RESULTS.insert().prefix_with("OR REPLACE"), rows)
        self._known |= values


def half_codes(cache: Cache, pack: ModelPack, trait: str, paths: Sequence[Path]) -> np.ndarray:
    """Of "face" or "iris", with NaN where a capture is refused."""
    task = pack.face_code if trait == "face" else pack.iris_code
    return stacked(
        cache.map(digest(trait, pack.digest), task, paths, f"Codes: {trait}"), HALF_LENGTH
    )


def stacked(rows: Sequence[np.ndarray | None], length: int | None = None) -> np.ndarray:
    """One matrix, with NaN for each missing row."""
    length = length or next((len(row) for row in rows if row is not None), 1)
    return np.array(
        [np.full(length, np.nan) if row is None else row for row in rows], np.float32
    ).reshape(-1, length)
