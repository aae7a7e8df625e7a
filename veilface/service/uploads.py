"""Bounds on the bodies of requests: their size, their pace, and the memory of all together."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.types import Message, Receive

from veilface.service.problems import busy
from veilface.service.settings import Settings

MIB = 2**20
MOST_BYTES = 64 * MIB  # in one request
ROOM = 256 * MIB  # for all requests under way
SHARE = 160 * MIB  # of the room, for one access token
LEAST_CHARGE = MIB // 4  # what a request costs with no body, so that their number is bounded too
SLOWEST_RATE = 2000  # bytes a second
LONGEST_UPLOAD_SECONDS = 10 * 60

# Starlette writes a larger upload to disk, and none is larger.
MultiPartParser.spool_max_size = MOST_BYTES


def _too_large() -> HTTPException:
    return HTTPException(413, f"A request may have {MOST_BYTES // MIB} MiB.")


class _Body:
    """Reads a body, and refuses one that grows too large or falls behind."""

    def __init__(self, receive: Receive, timeout: float, on_end: Callable[[int], None]) -> None:
        self._receive = receive
        self._timeout = timeout
        self._on_end = on_end
        self._size = 0
        now = asyncio.get_running_loop().time()
        self._last_deadline = now + LONGEST_UPLOAD_SECONDS
        self._deadline = now + timeout

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout_at(self._deadline):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(408, "The body came too slowly.", {"Connection": "close"}) from None
        count = len(message.get("body", b""))
        self._size += count
        if self._size > MOST_BYTES:
            raise _too_large()
        if not message.get("more_body"):
            self._on_end(self._size)
        # Bytes buy time, but no more than one timeout of it can be saved up.
        earned = self._deadline + count / SLOWEST_RATE
        saved_up = asyncio.get_running_loop().time() + self._timeout
        self._deadline = min(earned, saved_up, self._last_deadline)
        return message


class UploadRoom:
    """The memory that bodies may fill. A request waits, unread, until all of its body fits."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._held = Counter[str]()  # bytes, by caller
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def admitted(self, request: Request, caller: str) -> AsyncIterator[Request]:
        """The same request, with a bounded body. Its room is held until the block ends."""
        size = max(_declared_size(request), LEAST_CHARGE)
        if size > MOST_BYTES:
            raise _too_large()
        if not self._fits(caller, size):
            await self._wait_for_room(caller, size)
        self._held[caller] += size

        def shrink_to(needed: int) -> None:
            nonlocal size
            self._held[caller] -= size - needed
            size = needed
            self._freed.set()

        body = _Body(
            request.receive,
            self._settings.timeout,
            on_end=lambda read: shrink_to(max(read, LEAST_CHARGE)),
        )
        try:
            yield Request(request.scope, body.receive)
        finally:
            shrink_to(0)

    def _fits(self, caller: str, size: int) -> bool:
        return self._held[caller] + size <= SHARE and self._held.total() + size <= ROOM

    async def _wait_for_room(self, caller: str, size: int) -> None:
        try:
            async with asyncio.timeout(self._settings.longest_wait):
                while not self._fits(caller, size):
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise busy() from None


def _declared_size(request: Request) -> int:
    """A body that comes in chunks may be of any size."""
    if "transfer-encoding" in request.headers:
        return MOST_BYTES
    return int(request.headers.get("content-length", 0))
