"""The routes that every service has, whatever its gallery: about itself and its caller."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from veilface.service.access import Role
from veilface.service.guard import SECURITY_SCHEME, Guard, caller_of
from veilface.service.problems import Problem, Refusal

CHECK_SECONDS = 5
FRESH_SECONDS = 1

Checks = Mapping[str, Callable[[], object]]  # by the name of a part; each raises if it is broken

_logger = logging.getLogger("uvicorn.error")


class Status(BaseModel):
    status: str


class Holder(BaseModel):
    name: str
    role: Role


class _Readiness:
    """Anyone may ask, so callers share one round of checks, and its result for a moment."""

    def __init__(self, checks: Checks) -> None:
        self._checks = checks
        self._round: asyncio.Task[str | None] | None = None
        self._started = 0.0

    async def broken_part(self) -> str | None:
        is_stale = time.monotonic() - self._started > FRESH_SECONDS
        if self._round is None or (self._round.done() and is_stale):
            self._started = time.monotonic()
            self._round = asyncio.create_task(asyncio.to_thread(self._check))
        await asyncio.wait([self._round], timeout=CHECK_SECONDS)
        return self._round.result() if self._round.done() else "its storage in time"

    def _check(self) -> str | None:
        for part, check in self._checks.items():
            try:
                check()
            except Exception as error:
                _logger.error("Not ready: %s", error)
                return part
        return None


def add_status_routes(app: FastAPI, guard: Guard, checks: Checks) -> None:
    """Add /health, /ready, /whoami, /openapi.json and /metrics."""
    readiness = _Readiness(checks)
    anyone = guard.router(None)
    monitors = guard.router("metrics")

    @app.get("/health")
    async def health() -> Status:
        """The process is running."""
        return Status(status="ok")

    @app.get("/ready", response_model=Status, responses={503: {"model": Problem}})
    async def ready() -> Status | Refusal:
        """The service can use its gallery and its files."""
        part = await readiness.broken_part()
        if part:
            message = f"The service cannot use {part}."
            return Refusal(503, Problem(error="NotReady", message=message))
        return Status(status="ok")

    @anyone.get("/whoami")
    async def whoami(request: Request) -> Holder:
        """The name and the role of the caller's access token."""
        caller = caller_of(request)
        return Holder(name=caller.name, role=caller.role)

    @anyone.get("/openapi.json", include_in_schema=False)
    async def openapi() -> dict[str, Any]:
        specification = app.openapi()
        bearer = {"type": "http", "scheme": "bearer"}
        specification["components"]["securitySchemes"] = {SECURITY_SCHEME: bearer}
        return specification

    @monitors.get(
        "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
    )
    async def metrics() -> Response:
        """Counts of requests and decisions, for Prometheus."""
        return Response(guard.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    app.include_router(anyone)
    app.include_router(monitors)
