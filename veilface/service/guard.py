"""What every request passes before its body is read: the token, the size limit, and the audit log."""

import json
import os
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from veilface import errors
from veilface.service.access import GRANTS, AccessFile, Role
from veilface.service.limiter import TooManyFailuresError

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_STATUS = {
    errors.UnknownSubjectError: 404,
    errors.SubjectExistsError: 409,
    errors.CaptureError: 422,
    errors.SecretError: 422,
    errors.VeilfaceError: 422,  # the plain class: a subject id or an eye that cannot be used
    TooManyFailuresError: 429,
}
_MEANINGS = {
    400: "The body cannot be read",
    401: "No valid access token",
    403: "The token's role does not allow this",
    404: "The subject, or that eye, is not enrolled",
    409: "The subject is enrolled already",
    413: "The request is too large",
    422: "A field, a capture or a secret cannot be used",
    429: "Too many failed attempts",
    503: "The gallery cannot be used; the audit log says why",
}
_bearer = HTTPBearer(auto_error=False)


class Problem(BaseModel):
    error: str
    message: str


def problem(
    status: int, error: str, message: str, headers: dict[str, str] | None = None
) -> Response:
    return JSONResponse({"error": error, "message": message}, status, headers)


class AuditLog:
    """One JSON line for each request: who, what, to whom, and the outcome. Never an image or a score."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.write({"action": "start"})

    def write(self, entry: dict[str, Any]) -> None:
        line = json.dumps({"time": datetime.now(UTC).isoformat(timespec="milliseconds"), **entry})
        with open(self.path, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(line + "\n")


async def _answer(handler: Handler, request: Request) -> Response:
    try:
        return await handler(request)
    except RequestValidationError as error:  # its own reply would repeat the input
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return problem(422, "InvalidRequest", "; ".join(faults))
    except HTTPException as error:
        return problem(error.status_code, "InvalidRequest", error.detail)
    except errors.VeilfaceError as error:
        name = request.state.audit["error"] = type(error).__name__
        if type(error) not in _STATUS:  # a fault of the server's, whose message may name its files
            request.state.audit["cause"] = str(error)
            return problem(503, name, _MEANINGS[503])
        headers = (
            {"Retry-After": str(error.seconds)} if isinstance(error, TooManyFailuresError) else None
        )
        return problem(_STATUS[type(error)], name, str(error), headers)


def guarded_router(role: Role, access: AccessFile, log: AuditLog) -> APIRouter:
    """Routes for tokens of this role. A route adds to `request.state.audit` what the log should say."""

    async def admit(handler: Handler, request: Request) -> Response:
        credentials = await _bearer(request)
        if not (caller := access.caller(credentials.credentials) if credentials else None):
            return problem(401, "Unauthorised", _MEANINGS[401], {"WWW-Authenticate": "Bearer"})
        request.state.audit["who"] = caller.name
        if role not in GRANTS[caller.role]:
            return problem(403, "Forbidden", f"This needs a {role} token.")
        return await _answer(handler, request)

    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Handler:
            handler = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                entry = {
                    "who": None,
                    "from": request.client and request.client.host,
                    "action": self.name,
                    "status": 500,
                }
                request.state.audit = entry
                try:
                    response = await admit(handler, request)
                    entry["status"] = response.status_code
                finally:
                    log.write(entry)
                response.headers["Cache-Control"] = "no-store"
                return response

            return guarded

    responses: dict[int | str, Any] = {
        s: {"model": Problem, "description": text} for s, text in _MEANINGS.items()
    }
    return APIRouter(route_class=GuardedRoute, dependencies=[Depends(_bearer)], responses=responses)
