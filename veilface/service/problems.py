"""The one shape of every error reply."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from veilface.service.statuses import MEANINGS, Locked, TooManyFailuresError, status_of

# For what HTTP itself refuses. An error of the library goes by the name of its class.
_NAMES = {
    401: "Unauthorised",
    403: "Forbidden",
    404: "NoSuchRoute",
    405: "MethodNotAllowed",
    408: "TooSlow",
    413: "TooLarge",
    431: "TooLarge",
    503: "Busy",
}


class Problem(BaseModel):
    error: str
    message: str
    locked: Locked | None = Field(default=None, description="With 429.")
    seconds: int | None = Field(default=None, description="With 429: the wait.")
    tries_left: int | None = Field(
        default=None, description="With a verify that counted as a failure."
    )


DOCUMENTED: dict[int | str, Any] = {
    status: {"model": Problem, "description": text} for status, text in MEANINGS.items()
}


class Refusal(Response):
    """An error reply."""

    def __init__(
        self, status: int, problem: Problem, headers: Mapping[str, str] | None = None
    ) -> None:
        body = problem.model_dump_json(exclude_none=True)
        super().__init__(body, status, headers, JSONResponse.media_type)
        self.error = problem.error


def busy() -> HTTPException:
    return HTTPException(503, "The service is busy. Try again shortly.", {"Retry-After": "5"})


def refusal_of(error: Exception, tries_left: int | None = None) -> Refusal:
    """The reply to any error. That of a server's fault hides its message, which may name files."""
    if isinstance(error, RequestValidationError):  # FastAPI's own reply would repeat the input
        faults = [f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()]
        return Refusal(422, Problem(error="InvalidRequest", message="; ".join(faults)))
    if isinstance(error, ClientDisconnect):
        error = HTTPException(400, "The body was cut short.")
    if isinstance(error, HTTPException):
        name = _NAMES.get(error.status_code, "InvalidRequest")
        return Refusal(error.status_code, Problem(error=name, message=error.detail), error.headers)
    status = status_of(error)
    message = str(error) if status < 500 else f"{MEANINGS[status]}."
    problem = Problem(error=type(error).__name__, message=message, tries_left=tries_left)
    if isinstance(error, TooManyFailuresError):
        problem.locked = error.locked
        problem.seconds = error.seconds
        return Refusal(status, problem, {"Retry-After": str(error.seconds)})
    return Refusal(status, problem)


async def handle(request: Request, error: Exception) -> Response:
    """For errors outside the guarded routes, such as an unknown path."""
    return refusal_of(error)
