"""The verbs of an ordinary gallery. Replies carry decisions: a score would let a caller climb to a match."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, TypeVar

import anyio
from fastapi import APIRouter, File, Form, Query, Request, Response, UploadFile
from pydantic import BaseModel

from veilface.errors import SecretError, UnknownSubjectError
from veilface.gallery import Gallery
from veilface.gallery.inputs import LONGEST_SUBJECT, subject_id
from veilface.plumbing.workers import CORES
from veilface.service.limiter import Limiter

Result = TypeVar("Result")

MOST_UPLOADS = 20  # of one trait
SubjectField = Annotated[str, Form(min_length=1, max_length=LONGEST_SUBJECT)]
SubjectQuery = Annotated[str, Query(min_length=1, max_length=LONGEST_SUBJECT)]
Images = Annotated[
    list[UploadFile],
    File(min_length=1, max_length=MOST_UPLOADS, description="Samples of one trait."),
]
Eye = Literal["left", "right"] | None
TokenUpload = Annotated[UploadFile | None, File(description="The subject's own token file.")]
Passphrase = Annotated[
    str | None, Form(max_length=1000, description="The subject's own passphrase.")
]


class Done(BaseModel):
    subject: str


class Decision(BaseModel):
    match: bool


class Named(BaseModel):
    subject: str | None
    not_searched: int


def _read(uploads: list[UploadFile]) -> bytes | list[bytes]:
    contents = [upload.file.read() for upload in uploads]
    return contents if len(contents) > 1 else contents[0]


def _noted(request: Request, subject: str) -> str:
    request.state.audit["subject"] = name = subject_id(subject)
    return name


def add_routes(
    matching: APIRouter, managing: APIRouter, gallery: Gallery, limiter: Limiter
) -> None:
    turns = anyio.CapacityLimiter(max(CORES, 2))  # more threads only fight over the GIL

    async def run(work: Callable[[], Result]) -> Result:
        return await anyio.to_thread.run_sync(work, limiter=turns)

    @managing.post("/enroll", status_code=201)
    async def enroll(
        request: Request,
        subject: SubjectField,
        face: Images,
        iris: Images,
        eye: Annotated[Eye, Form()] = None,
        replace: Annotated[bool, Form()] = False,
        token: TokenUpload = None,
        passphrase: Passphrase = None,
    ) -> Done:
        subject, own = _noted(request, subject), token.file.read() if token else None
        samples = partial(gallery.enroll, subject, face=_read(face), iris=_read(iris))
        await run(partial(samples, eye=eye, replace=replace, token=own, passphrase=passphrase))
        return Done(subject=subject)

    @matching.post("/verify")
    async def verify(
        request: Request,
        subject: SubjectField,
        face: Images,
        iris: Images,
        eye: Annotated[Eye, Form()] = None,
        token: TokenUpload = None,
        passphrase: Passphrase = None,
    ) -> Decision:
        subject, own = _noted(request, subject), token.file.read() if token else None
        settle = partial(limiter.settle, request.state.audit["who"], subject)

        def decide() -> bool:
            try:
                result = gallery.verify(
                    subject,
                    face=_read(face),
                    iris=_read(iris),
                    eye=eye,
                    token=own,
                    passphrase=passphrase,
                )
            except (SecretError, UnknownSubjectError):  # guesses at secrets and ids count too
                settle(failed=True)
                raise
            settle(failed=not result)
            return result.match

        request.state.audit["match"] = match = await run(decide)
        return Decision(match=match)

    @matching.post("/identify")
    async def identify(request: Request, face: Images, iris: Images) -> Named:
        def name() -> Named:
            found = gallery.identify(face=_read(face), iris=_read(iris))
            limiter.settle(request.state.audit["who"], found.subject, failed=not found)
            return Named(subject=found.subject, not_searched=found.not_searched)

        named = await run(name)
        request.state.audit["subject"] = named.subject
        return named

    @managing.post("/renew")
    async def renew(request: Request, subject: SubjectQuery) -> Done:
        await run(partial(gallery.renew, subject := _noted(request, subject)))
        return Done(subject=subject)

    @managing.post("/remove")
    async def remove(request: Request, subject: SubjectQuery) -> Done:
        await run(partial(gallery.remove, subject := _noted(request, subject)))
        return Done(subject=subject)

    @managing.get(
        "/surrogate", response_class=Response, responses={200: {"content": {"image/png": {}}}}
    )
    async def surrogate(request: Request, subject: SubjectQuery, eye: Eye = None) -> Response:
        return Response(
            await run(partial(gallery.surrogate, _noted(request, subject), eye=eye)),
            media_type="image/png",
        )
