"""The command line and the service, as benchmarks call them."""

import http.client
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

# A child's peak memory would count its parent's, so the command reports its own.
_MEASURED = """import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr))
from veilface.cli import main
main()"""


def command(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    finished = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, arguments)], capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stderr
    return time.perf_counter() - start, int(finished.stderr.split()[-1]) / 1000


class Client:
    """Sends prepared uploads, so that it takes little of the cores that it shares with the service."""

    def __init__(self, address: str, token: str) -> None:
        self._connection, self._token = http.client.HTTPConnection(address), token

    def post(self, verb: str, upload: tuple[str, bytes]) -> dict:
        self._connection.request(
            "POST",
            f"/{verb}",
            upload[1],
            {"Content-Type": upload[0], "Authorization": f"Bearer {self._token}"},
        )
        response = self._connection.getresponse()
        reply = json.load(response)
        assert response.status in (200, 201), reply
        return reply


def upload(subject: str, face: Path, iris: Path) -> tuple[str, bytes]:
    request = httpx.Request(
        "POST",
        "/",
        data={"subject": subject},
        files={"face": face.read_bytes(), "iris": iris.read_bytes()},
    )
    return request.headers["Content-Type"], request.read()


@contextmanager
def service(folder: Path, key_file: Path) -> Iterator[tuple[str, str]]:
    """Its address on loopback, and a token."""
    files = [
        "--key-file",
        key_file,
        "--access-file",
        f"{folder}.access",
        "--audit-log",
        f"{folder}.log",
    ]
    line = [sys.executable, "-m", "veilface", "serve", folder, "--port", "0", *files]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = "".join(process.stdout.readline() for _ in range(4))
            yield said.split("//")[-1].strip(), re.search(r"vf_\S+", said)[0]
        finally:
            process.terminate()
