"""Bounds on connections. Uvicorn alone waits for ever for a request, and takes any head."""

import asyncio
from http import HTTPStatus
from typing import ClassVar

from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from veilface.service.problems import refusal_of
from veilface.service.uploads import SLOWEST_RATE

MOST_CONNECTIONS = 512
MOST_HEAD_BYTES = 64 * 2**10
MOST_PIPELINED = 16
_PIECE = 32 * 2**10


class BoundedProtocol(HttpToolsProtocol):
    """Drops a client that keeps the service waiting, for a request's head or to read a reply.

    The time allowed is that of keep-alive. Waiting for a body is bounded in `uploads`.
    """

    _waiting: ClassVar[dict["BoundedProtocol", asyncio.TimerHandle]] = {}  # longest first
    _bytes_outside_body = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()
        if len(self.connections) > MOST_CONNECTIONS:
            next(iter(self._waiting)).drop()  # so that idle connections keep nobody out

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # In pieces, so that the parser cannot run far past a limit.
        for start in range(0, len(data), _PIECE):
            if self.transport.is_closing():
                return
            piece = data[start : start + _PIECE]
            self._bytes_outside_body += len(piece)
            super().data_received(piece)
            if self._bytes_outside_body > MOST_HEAD_BYTES:
                self._refuse(431, "The request's address and headers are too long.")
            elif len(self.pipeline) > MOST_PIPELINED:
                self.drop()

    def on_headers_complete(self) -> None:
        self._bytes_outside_body = 0
        if not self.flow.write_paused:
            self._stop_waiting()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._bytes_outside_body = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._start_waiting()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._start_waiting()
        super().pause_writing()

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, msg)

    def drop(self) -> None:
        self._stop_waiting()
        self.transport.abort()

    def _refuse(self, status: int, message: str) -> None:
        reply = refusal_of(HTTPException(status, message, {"Connection": "close"}))
        lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode()]
        lines += [name + b": " + value for name, value in reply.raw_headers]
        self.transport.write(b"\r\n".join([*lines, b"", reply.body]))
        self.transport.close()

    def _start_waiting(self) -> None:
        self._stop_waiting()
        if not self.transport.is_closing() or self.transport.get_write_buffer_size():
            unsent = self.transport.get_write_buffer_size()
            self._waiting[self] = self.loop.call_later(
                self.timeout_keep_alive, self._time_out, unsent
            )

    def _stop_waiting(self) -> None:
        if timer := self._waiting.pop(self, None):
            timer.cancel()

    def _time_out(self, unsent_before: int) -> None:
        sent = unsent_before - self.transport.get_write_buffer_size()
        if sent >= SLOWEST_RATE * self.timeout_keep_alive:
            self._start_waiting()  # a long reply is still being read
        else:
            self.drop()
