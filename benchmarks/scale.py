"""Identify and verify among a million, beside FAISS's exact search.

The crowd has random codes, real tags and seals, and one flat picture: drawing a million would take an hour and 10 GB.
"""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from common import milliseconds, peak_megabytes, random_codes, row

from veilface import Gallery
from veilface.demo import synthetic
from veilface.gallery.stores.surrogate.records import References
from veilface.gallery.stores.surrogate.vault import Vault
from veilface.generators.surrogate import as_png
from veilface.plumbing.progress import track

SIZES = (100, 100_000, 1_000_000)
PERSON = {"face": synthetic.face(0), "iris": synthetic.eye(0)}


def build(folder: Path, key_file: Path, size: int) -> None:
    with Gallery.create(folder, key_file) as gallery:
        gallery.enroll("someone", **PERSON)
    codes, flat = random_codes(size - 1), as_png(np.zeros((64, 64, 3), np.uint8))
    with closing(Vault(folder, key_file)) as vault, vault.writing() as ledger:
        ledger.protector.draw = lambda record, code: flat
        order = sorted(range(size - 1), key=lambda n: ledger.protector.token(f"s{n}"))
        for start in track(range(0, size - 1, 2000), "Building"):
            ledger.write(
                {f"s{n}": References({"left": codes[n]}) for n in order[start : start + 2000]}
            )


def measure(folder: Path, key_file: Path, smallest: tuple[Path, Path]) -> None:
    """In a process of its own, for its memory."""
    start = time.perf_counter()
    with Gallery.open(folder, key_file) as gallery:
        assert gallery.identify(**PERSON).subject == "someone"
        row("  open, and the first identify", f"{time.perf_counter() - start:.2f} s")
        probes, store = iter(random_codes(60, seed=1)), gallery._store
        with store.vault.reading() as ledger:
            row(
                "  search",
                f"{milliseconds(lambda: store._index.shortlist(ledger, next(probes), 5), 30):.1f} ms",
            )

        def enroll_and_identify() -> None:
            gallery.enroll("another", **PERSON, replace=True)
            gallery.identify(**PERSON)

        row(
            "  identify, from images",
            f"{milliseconds(lambda: gallery.identify(**PERSON), 20):.1f} ms",
        )
        row("  enroll, then identify", f"{milliseconds(enroll_and_identify, 10):.1f} ms")
        with Gallery.open(*smallest) as small:
            turns = [
                [milliseconds(partial(g.verify, "someone", **PERSON), 5) for g in (gallery, small)]
                for _ in range(20)
            ]
        row(
            f"  verify, in turn with a gallery of {SIZES[0]}",
            "{:.1f} ms against {:.1f} ms".format(*np.median(turns, axis=0)),
        )
    row("  peak memory", f"{peak_megabytes():.0f} MB")


def peer(size: int) -> None:
    import faiss

    index, probes = faiss.IndexFlatIP(100), iter(random_codes(30, seed=1))
    index.add(random_codes(size))
    row(
        "  FAISS's exact search",
        f"{milliseconds(lambda: index.search(next(probes)[None], 10), 30):.1f} ms",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        galleries = {
            size: (Path(scratch, f"{size}"), Path(scratch, f"{size}.key")) for size in SIZES
        }
        for size, files in galleries.items():
            build(*files, size)
            print(f"A gallery of {size:,}", flush=True)
            with ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
            ) as pool:
                pool.submit(measure, *files, galleries[SIZES[0]]).result()
                pool.submit(peer, size).result()
