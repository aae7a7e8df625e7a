"""32 clients for a minute on loopback, one request in ten an enrolment, beside the library doing the same work."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from common import pack_and_subjects, row
from interfaces import Client, service, upload

from veilface import Gallery
from veilface.plumbing.workers import CORES

CLIENTS = 32
Call = Callable[[str, str], object]  # takes a verb and a subject


def hold(
    clients: int, seconds: float, connect: Callable[[int], Call], prefix: str
) -> tuple[float, set[str]]:
    """Requests a second, and the subjects whose enrolment was acknowledged. Any error stops the run."""
    start, enrolled = time.perf_counter(), set()

    def work(client: int) -> int:
        call = connect(client)
        for done in count():
            if time.perf_counter() - start > seconds:
                return done
            if done % 10 == 0:
                subject = f"{prefix}-{client}-{done}"
                call("enroll", subject)
                enrolled.add(subject)
            else:
                assert call("verify", subject)

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(work, range(clients))) / (time.perf_counter() - start), enrolled


if __name__ == "__main__":
    _, subjects = pack_and_subjects(__doc__)
    images = [{"face": subject.faces[0], "iris": subject.irises[0]} for subject in subjects]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Gallery.create(Path(scratch, "g"), Path(scratch, "key")) as gallery,
    ):

        def in_process(client: int) -> Call:
            return lambda verb, subject: getattr(gallery, verb)(subject, **images[client])

        before, _ = hold(CORES + 1, 12, in_process, "before")
        with service(Path(scratch, "g"), gallery.key_file) as (address, token):

            def over_http(client: int) -> Call:
                connection = Client(address, token)
                (kind, body) = upload("<subject>", **images[client])
                return lambda verb, name: connection.post(
                    verb, (kind, body.replace(b"<subject>", name.encode(), 1))
                ).get("match")

            served, enrolled = hold(CLIENTS, 60, over_http, "http")
        library = (before + hold(CORES + 1, 12, in_process, "after")[0]) / 2
        crowded, _ = hold(CLIENTS, 12, in_process, "crowded")
        row(
            f"The library on {CORES + 1} threads, before and after",
            f"{library:.1f} requests a second",
        )
        row(f"The library on {CLIENTS} threads", f"{crowded:.1f} requests a second")
        row(
            "The service, with no error",
            f"{served:.1f} requests a second, {served / library:.0%} of the first",
        )
        row(
            "Acknowledged enrolments",
            f"{len(enrolled)}, of which {len(enrolled - set(gallery.subjects()))} lost",
        )
