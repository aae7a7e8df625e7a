"""Sends work to a Ray cluster."""

import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from veilface.errors import VeilfaceError

Submit = Callable[[Sequence[Any]], Future]  # starts one chunk of items

CLIENT_PORT = 10001  # Ray's default for ray://
CONNECT_SECONDS = 5
ADDRESS_FORMS = "Give HOST:PORT or auto on a node of the cluster, and ray://HOST:10001 elsewhere."


def _check_listening(address: str) -> None:
    """Ray itself retries a wrong address for minutes."""
    url = urlsplit(address if "://" in address else f"//{address}")
    port = url.port or (CLIENT_PORT if url.scheme else None)
    if url.scheme not in ("", "ray") or not url.hostname or not port:
        raise ValueError("this is not a Ray address")
    socket.create_connection((url.hostname, port), CONNECT_SECONDS).close()


def _check_on_a_node() -> None:
    """Anywhere else, joining by HOST:PORT aborts the process, with no error to catch."""
    import psutil

    names = {process.info["name"] for process in psutil.process_iter(["name"])}
    if names.isdisjoint({"raylet", "raylet.exe"}):
        raise ValueError("no Ray node runs on this machine")


def _connect(address: str) -> None:
    import ray

    try:
        if address not in ("auto", "local"):
            _check_listening(address)
            if not address.startswith("ray://"):
                _check_on_a_node()
        ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        raise VeilfaceError(f"Cannot reach Ray at {address}: {error}. {ADDRESS_FORMS}") from None


def _run_in(folder: Path, run_chunk: Callable, chunk: Sequence) -> list:
    """Relative paths then mean to a worker what they mean to the caller."""
    if not folder.is_dir():
        raise VeilfaceError(
            f"A Ray worker has no folder {folder}. Run this from a folder that all nodes share."
        )
    with chdir(folder):
        return run_chunk(chunk)


@contextmanager
def on_ray(run_chunk: Callable, address: str) -> Iterator[tuple[Submit, int]]:
    """Yields a function that starts `run_chunk` on the cluster, and the cluster's cores.

    Raises:
        VeilfaceError: The cluster cannot be reached, or failed.
    """
    import ray

    _connect(address)
    # Tasks only compute, so Ray can run one again when its worker dies.
    remote: Any = ray.remote(_run_in)
    shared = ray.put(run_chunk)
    folder = Path.cwd()
    cores = int(ray.cluster_resources().get("CPU", 1))
    try:
        yield (lambda chunk: remote.remote(folder, shared, chunk).future()), cores
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None  # as a thread would have raised it
    except ray.exceptions.RayError as error:
        raise VeilfaceError(f"The Ray cluster at {address} failed: {error}") from None
