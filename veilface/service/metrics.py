"""Counts for Prometheus. No label holds a subject's id or a caller's name."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

# Where workers keep their counts. The library reads this when it is imported.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


class Metrics:
    """One worker's counters."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "veilface_requests",
            "Requests to routes that need an access token.",
            ["action", "status"],
            registry=self._registry,
        )
        self._seconds = Histogram(
            "veilface_request_seconds",
            "From a request's headers to its reply.",
            ["action"],
            registry=self._registry,
        )
        self._decisions = Counter(
            "veilface_decisions",
            "What verify and identify answered.",
            ["action", "match"],
            registry=self._registry,
        )

    def count(self, action: str, status: int, seconds: float, match: bool | None) -> None:
        """Count one request. `match` is None unless a decision was told."""
        self._requests.labels(action, status).inc()
        self._seconds.labels(action).observe(seconds)
        if match is not None:
            self._decisions.labels(action, "true" if match else "false").inc()

    def text(self) -> bytes:
        """The counts of all workers, in Prometheus's text format."""
        if FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        shared = CollectorRegistry()
        MultiProcessCollector(shared)
        return generate_latest(shared)
