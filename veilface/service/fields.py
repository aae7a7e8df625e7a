"""The fields that the routes of an ordinary gallery take."""

from typing import Annotated, Literal

from fastapi import File, Form, Query, Request, UploadFile

from veilface.gallery.inputs import LONGEST_SUBJECT, subject_id
from veilface.service.guard import visit_of

MOST_UPLOADS = 20  # of one trait

Eye = Literal["left", "right"] | None
EyeField = Annotated[Eye, Form()]
SubjectField = Annotated[str, Form(min_length=1, max_length=LONGEST_SUBJECT)]
SubjectQuery = Annotated[str, Query(min_length=1, max_length=LONGEST_SUBJECT)]
Images = Annotated[
    list[UploadFile],
    File(min_length=1, max_length=MOST_UPLOADS, description="Samples of one trait."),
]
SubjectToken = Annotated[UploadFile | None, File(description="The subject's own token file.")]
Passphrase = Annotated[
    str | None, Form(max_length=1000, description="The subject's own passphrase.")
]


def content(upload: UploadFile | None) -> bytes | None:
    return upload.file.read() if upload else None


def samples(uploads: list[UploadFile]) -> bytes | list[bytes]:
    """This copies them, so call it only once the work's turn has come."""
    contents = [upload.file.read() for upload in uploads]
    return contents if len(contents) > 1 else contents[0]


def noted(request: Request, subject: str) -> str:
    """The id in its one form, which the audit log will also show."""
    subject = subject_id(subject)
    visit_of(request).entry["subject"] = subject
    return subject
