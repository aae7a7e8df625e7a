"""What every request passes: its access token before its body is read, and the log afterwards."""

import logging
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from fastapi.security.utils import get_authorization_scheme_param
from starlette.exceptions import HTTPException

from veilface.errors import VeilfaceError
from veilface.service.access import AccessFile, Caller, Role
from veilface.service.audit_log import AuditLog, Entry
from veilface.service.limits import Standing
from veilface.service.metrics import Metrics
from veilface.service.problems import DOCUMENTED, Refusal, refusal_of
from veilface.service.statuses import MEANINGS, ServiceFileError
from veilface.service.uploads import UploadRoom

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

SECURITY_SCHEME = "HTTPBearer"
STRANGERS_LINES = 60  # in a minute

_logger = logging.getLogger("uvicorn.error")


@dataclass
class Visit:
    """One request, as its route and its guard share it.

    Attributes:
        entry: What the audit log will say. Routes add to it.
        match: The decision that is told, for the metrics.
        standing: For an error that counted as a failure.
    """

    entry: Entry
    log: AuditLog
    caller: Caller | None = None
    match: bool | None = None
    standing: Standing | None = None
    has_begun: bool = False

    def begin_change(self) -> None:
        """Log the change that follows. If this raises, it must not be made."""
        self.log.begin(self.entry)
        self.has_begun = True


def visit_of(request: Request) -> Visit:
    """Every guarded route's request has one."""
    return request.state.visit


def caller_of(request: Request) -> Caller:
    """A guarded route runs only for a known caller."""
    return request.state.visit.caller


class _Strangers:
    """Rations the lines of callers with no access token. A full disk would stop the service."""

    def __init__(self) -> None:
        self._minute_ends = 0.0
        self._lines = 0
        self._unlogged = 0

    def gets_line(self, entry: Entry) -> bool:
        """If so, the entry is told how many before it got none."""
        if time.monotonic() >= self._minute_ends:
            self._minute_ends = time.monotonic() + 60
            self._lines = 0
        if self._lines == STRANGERS_LINES:
            self._unlogged += 1
            return False
        if self._unlogged:
            entry["unlogged"] = self._unlogged
        self._unlogged = 0
        self._lines += 1
        return True


@dataclass(frozen=True)
class Guard:
    """Makes routers whose routes check the caller, bound the body, and are logged and counted."""

    access: AccessFile
    log: AuditLog
    room: UploadRoom
    metrics: Metrics
    _strangers: _Strangers = field(default_factory=_Strangers, init=False)

    def router(self, role: Role | None) -> APIRouter:
        """For routes that need an access token of this role, or of any."""
        answer = self._answer

        class GuardedRoute(APIRoute):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                extra = options.pop("openapi_extra", None) or {}
                extra["security"] = [{SECURITY_SCHEME: []}]
                super().__init__(*arguments, openapi_extra=extra, **options)

            def get_route_handler(self) -> Handler:
                handler = super().get_route_handler()

                async def guarded(request: Request) -> Response:
                    return await answer(request, self.name, role, handler)

                return guarded

        return APIRouter(route_class=GuardedRoute, responses=DOCUMENTED)

    async def _answer(
        self, request: Request, action: str, role: Role | None, handler: Handler
    ) -> Response:
        start = time.perf_counter()
        address = request.client.host if request.client else None
        visit = Visit({"who": None, "from": address, "action": action}, self.log)
        request.state.visit = visit
        try:
            caller = self._admit(request, role)
            async with self.room.admitted(request, caller.name) as bounded:
                response = await handler(bounded)
        except Exception as error:
            response = _refuse(visit, error)
        response = self._logged(visit, response)
        response.headers["Cache-Control"] = "no-store"
        self.metrics.count(action, response.status_code, time.perf_counter() - start, visit.match)
        return response

    def _admit(self, request: Request, role: Role | None) -> Caller:
        scheme, access_token = get_authorization_scheme_param(request.headers.get("Authorization"))
        caller = self.access.caller(access_token) if scheme.lower() == "bearer" else None
        if not caller:
            raise HTTPException(401, MEANINGS[401], {"WWW-Authenticate": "Bearer"})
        visit = visit_of(request)
        visit.caller = caller
        visit.entry["who"] = caller.name
        if role and not caller.may(role):
            raise HTTPException(403, f"This needs an access token with the role {role}.")
        return caller

    def _logged(self, visit: Visit, response: Response) -> Response:
        """Nothing is told without its line. A change has its first line, so its outcome is told."""
        visit.entry["status"] = response.status_code
        if visit.has_begun:
            self.log.finish(visit.entry)
            return response
        if not visit.caller and not self._strangers.gets_line(visit.entry):
            return response
        try:
            self.log.write(visit.entry)
        except ServiceFileError as error:
            _logger.error("%s", error)
            visit.match = None
            return refusal_of(error)
        return response


def _refuse(visit: Visit, error: Exception) -> Refusal:
    refusal = refusal_of(error, visit.standing)
    visit.entry["error"] = refusal.error
    if refusal.status_code >= 500 and isinstance(error, VeilfaceError | OSError):
        visit.entry["cause"] = str(error)
    if refusal.status_code == 500:
        _logger.error("An unexpected error in %s", visit.entry["action"], exc_info=error)
    return refusal
