"""Names the uploaded images, and tells from the library's messages which of them is at fault."""

import re
from typing import Literal

from pydantic import BaseModel, Field

Trait = Literal["face", "iris", "left_iris", "right_iris"]

_NAME = re.compile(r"(face|iris|left_iris|right_iris) image(?: (\d+))?")


class Fault(BaseModel):
    field: Trait
    number: int = Field(description="Which of that field's uploads, from 1.")
    cause: str


def image_name(trait: Trait, number: int, count: int) -> str:
    """What errors call an upload. Never its file's name, which is the client's text."""
    return f"{trait} image {number}" if count > 1 else f"the {trait} image"


def faults_in(message: str) -> list[Fault]:
    """From the text of a CaptureError: the images' names, a colon, and the cause."""
    names, _, cause = message.partition(": ")
    return [
        Fault(field=trait, number=int(number or 1), cause=cause)
        for trait, number in _NAME.findall(names)
    ]
