"""The one route of an encrypted gallery's server."""

from typing import Any, get_args

from fastapi import APIRouter, Request, Response

from veilface.gallery.stores.encrypted.messages import Describe, Question
from veilface.gallery.stores.encrypted.server import Server
from veilface.service.audit_log import Entry
from veilface.service.guard import visit_of
from veilface.service.lanes import Lane

BINARY = "application/octet-stream"
# Any other message is logged as a change, so a new kind cannot slip past the log.
_READS = {f"encrypted {kind.__name__.lower()}" for kind in get_args(Describe | Question)}


def add_keyless_route(router: APIRouter, server: Server, lane: Lane) -> None:
    """Add the route that hands each message to the server."""
    binary: dict[str, Any] = {"content": {BINARY: {}}}

    @router.post(
        "/encrypted",
        response_class=Response,
        responses={200: binary},
        openapi_extra={"requestBody": binary},
    )
    async def encrypted(request: Request) -> Response:
        """One message of the encrypted gallery's protocol. Its reply explains a refusal."""
        visit = visit_of(request)
        message = await request.body()

        def note(facts: Entry) -> None:
            """The server names the action before it acts."""
            visit.entry.update(facts)
            if "action" in facts and facts["action"] not in _READS:
                visit.begin_change()

        reply = await lane.run(lambda: server.handle(message, note))
        return Response(reply, media_type=BINARY)
