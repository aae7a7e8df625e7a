"""The service's throughput beside the library's. One request in ten is an enrolment.

Both get the same cores, number of processes and images, and a new gallery. The 32 clients run on
a core of their own. The library is timed before and after, with its best number of threads.
"""

import argparse
import math
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from threading import Barrier

from common import DATA, row
from interfaces import Client, service, upload

from veilface import Gallery
from veilface.experiments.evaluation.protocol import subjects_of
from veilface.manifest import read_manifest

CLIENTS = 32
WARM_UP_SECONDS = 3

Call = Callable[[str, str], object]  # takes a verb and a subject
Images = list[dict[str, Path]]  # a face and an iris for each client


def hold(calls: list[Call], seconds: float, prefix: str) -> tuple[float, set[str]]:
    """Requests a second, and the subjects whose enrolment was acknowledged. Errors stop the run."""
    enrolled = set()
    start = time.perf_counter()

    def work(client: int) -> int:
        done = 0
        while time.perf_counter() - start < seconds:
            if done % 10 == 0:
                subject = f"{prefix}-{client}-{done}"
                calls[client]("enroll", subject)
                enrolled.add(subject)
            else:
                assert calls[client]("verify", subject)
            done += 1
        return done

    with ThreadPoolExecutor(len(calls)) as pool:
        requests = sum(pool.map(work, range(len(calls))))
    return requests / (time.perf_counter() - start), enrolled


@contextmanager
def new_gallery() -> Iterator[tuple[Path, Path]]:
    """Its folder and its key file."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "gallery")
        key_file = Path(scratch, "key")
        Gallery.create(folder, key_file).close()
        yield folder, key_file


@contextmanager
def on_cores(cores: set[int]) -> Iterator[None]:
    """The threads and processes that start inside stay on these cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    yield
    os.sched_setaffinity(0, before)


def library_process(
    folder: Path, key_file: Path, images: Images, threads: int, seconds: float, ready: Barrier
) -> float:
    # The threads take all the people in turn, from memory as the service does.
    people = [{trait: file.read_bytes() for trait, file in pair.items()} for pair in images]
    with Gallery.open(folder, key_file) as gallery:

        def call(verb: str, subject: str) -> object:
            person = people[hash(subject) % len(people)]
            if verb == "enroll":
                return gallery.enroll(subject, **person, allow_duplicate=True)
            return gallery.verify(subject, **person)

        calls = [call] * threads
        hold(calls, 1, f"warm-{os.getpid()}")
        ready.wait()
        return hold(calls, seconds, str(os.getpid()))[0]


def library_rate(images: Images, workers: int, threads: int, seconds: float) -> float:
    spawn = multiprocessing.get_context("spawn")
    with (
        new_gallery() as files,
        spawn.Manager() as manager,
        ProcessPoolExecutor(workers, spawn) as pool,
    ):
        arguments = (*files, images, threads, seconds, manager.Barrier(workers))
        runs = [pool.submit(library_process, *arguments) for _ in range(workers)]
        return sum(run.result() for run in runs)


def service_rate(
    images: Images, workers: int, seconds: float, clients_core: int
) -> tuple[float, int, int]:
    """Requests a second, enrolments acknowledged, and enrolments lost."""
    with new_gallery() as files, service(*files, workers) as (address, access_token):

        def caller(pair: dict[str, Path]) -> Call:
            client = Client(address, access_token)
            kind, body = upload("<subject>", **pair)

            def call(verb: str, subject: str) -> object:
                filled = body.replace(b"<subject>", subject.encode(), 1)
                return client.post(verb, (kind, filled)).get("match")

            return call

        with on_cores({clients_core}):
            hold([caller(pair) for pair in images], WARM_UP_SECONDS * workers, "warm")
            rate, enrolled = hold([caller(pair) for pair in images], seconds, "http")
        with Gallery.open(*files) as gallery:
            return rate, len(enrolled), len(enrolled - set(gallery.subjects()))


def usable_images(manifest: Path) -> Images:
    subjects = subjects_of(read_manifest(manifest).checked())
    pairs = ({"face": subject.faces[0], "iris": subject.irises[0]} for subject in subjects)
    with new_gallery() as files, Gallery.open(*files) as gallery:
        return list(islice((pair for pair in pairs if gallery.assess(**pair)), CLIENTS))


def main() -> None:
    *cores, clients_core = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manifest", type=Path, default=DATA / "test.csv")
    parser.add_argument("--workers", type=int, default=len(cores), help="default: one a core")
    parser.add_argument("--seconds", type=float, default=60, help="for the service")
    options = parser.parse_args()
    if not cores:
        parser.error("This needs two cores: one is the clients'.")
    images = usable_images(options.manifest)
    workers = options.workers
    share = math.ceil(len(cores) / workers)

    with on_cores(set(cores)):
        before = {
            threads: library_rate(images, workers, threads, options.seconds / 4)
            for threads in (share, share + 1)
        }
        threads = max(before, key=before.get)
        served, acknowledged, lost = service_rate(images, workers, options.seconds, clients_core)
        after = library_rate(images, workers, threads, options.seconds / 4)

    library = statistics.mean([before[threads], after])
    row("Cores measured", str(len(cores)))
    row("Processes", str(workers))
    row("The library's threads in each", str(threads))
    row("The library, before", f"{before[threads]:.1f} requests a second")
    row("The library, after", f"{after:.1f} requests a second")
    row("The service, with no error", f"{served:.1f} requests a second")
    row("The service's share of the library's mean", f"{served / library:.0%}")
    row("Acknowledged enrolments", f"{acknowledged}, of which {lost} lost")


if __name__ == "__main__":
    main()
