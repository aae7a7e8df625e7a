"""Puts the service together for a gallery, and runs it."""

import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
import platformdirs
import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from starlette.formparsers import MultiPartParser
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from veilface.errors import VeilfaceError
from veilface.gallery import Gallery
from veilface.gallery.stores import places
from veilface.service.access import AccessFile, Role
from veilface.service.guard import AuditLog, guarded_router
from veilface.service.limiter import Limiter
from veilface.service.routes import add_routes

if TYPE_CHECKING:
    from veilface.gallery.stores.encrypted.server import Server

MOST_BYTES = 64 * 2**20  # in one request
STATIC = Path(__file__).parent / "static"
PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
PAGE_POLICY = "default-src 'self'; img-src blob: data:; frame-ancestors 'none'; form-action 'none'"

MultiPartParser.spool_max_size = (
    MOST_BYTES  # Starlette writes a larger upload to disk, and none is larger
)


def _new_app(routers: list[APIRouter]) -> FastAPI:
    silent: Any = dict.fromkeys(["tracing", "metrics", "logs", "auto_configure"], False)
    app = FastAPI(title="veilface", version=version("veilface"), openapi_url=None, telemetry=silent)
    app.add_middleware(RequestBodyLimitMiddleware, MOST_BYTES)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @routers[0].get("/openapi.json", include_in_schema=False)
    async def openapi() -> dict[str, Any]:
        return app.openapi()

    for router in routers:
        app.include_router(router)
    return app


def _add_page(app: FastAPI) -> None:
    async def page_file(request: Request) -> Response:
        name, kind = PAGE_FILES[request.scope["route"].path]
        return Response(
            (STATIC / name).read_bytes(),
            headers={"Content-Security-Policy": PAGE_POLICY},
            media_type=kind,
        )

    for path in PAGE_FILES:
        app.get(path, include_in_schema=False)(page_file)


def _ordinary_app(gallery: Gallery, limiter: Limiter, access: AccessFile, log: AuditLog) -> FastAPI:
    matching, managing = guarded_router("match", access, log), guarded_router("manage", access, log)
    add_routes(matching, managing, gallery, limiter)
    _add_page(app := _new_app([matching, managing]))
    return app


def _keyless_app(server: "Server", access: AccessFile, log: AuditLog) -> FastAPI:
    router = guarded_router("encrypted", access, log)
    binary: dict[str, Any] = {"content": {"application/octet-stream": {}}}

    @router.post(
        "/encrypted",
        response_class=Response,
        responses={200: binary},
        openapi_extra={"requestBody": binary},
    )
    async def encrypted(request: Request) -> Response:
        """One message of the encrypted gallery's protocol. A refused message is explained in the reply."""
        reply = await anyio.to_thread.run_sync(
            server.handle, await request.body(), request.state.audit.update
        )
        return Response(reply, media_type="application/octet-stream")

    return _new_app([router])


def serve(
    location: str,
    key_file: Path | None,
    access_file: Path | None,
    audit_log: Path | None,
    host: str,
    port: int,
    say: Callable[[str], None],
) -> None:
    if places.is_server(location):
        raise VeilfaceError("Serve a folder or a PostgreSQL URL, not another server.")
    gallery_id = places.gallery_id(location)
    access = AccessFile(access_file, gallery_id)
    log = AuditLog(audit_log or platformdirs.user_log_path("veilface") / f"{gallery_id}.jsonl")
    with ExitStack() as stack:
        roles: list[Role] = ["encrypted"] if places.is_encrypted(location) else ["manage", "match"]
        if places.is_encrypted(location):
            from veilface.gallery.stores.encrypted.server import Server

            if key_file:
                raise VeilfaceError(
                    "The server of an encrypted gallery takes no key. Keep it with the clients."
                )
            app = _keyless_app(stack.enter_context(closing(Server(Path(location)))), access, log)
        else:
            gallery = stack.enter_context(Gallery.open(location, key_file))
            app = _ordinary_app(
                gallery, stack.enter_context(closing(Limiter(location))), access, log
            )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = stack.enter_context(
            socket.create_server((host, port), family=family, backlog=2048)
        )
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not access.path.exists():
            for role in roles:
                say(f"New {role} token, shown only now: {access.grant(role, role)}")
        say(f"Audit log: {log.path}")
        say(f"Serving on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        uvicorn.Server(
            uvicorn.Config(app, log_level="warning", access_log=False, server_header=False)
        ).run([listener])
