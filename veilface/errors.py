"""The errors that veilface raises on purpose. No message holds biometric data or key material."""


class VeilfaceError(Exception):
    """Base of every error that names a cause which the user can act on."""


class CaptureError(VeilfaceError):
    """An image cannot be used. `image` names it and `cause` says why."""

    def __init__(self, image: str, cause: str) -> None:
        super().__init__(image, cause)
        self.image = image
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.image}: {self.cause}"


class ManifestError(VeilfaceError):
    """A manifest or a folder of samples cannot be read."""


class ModelPackError(VeilfaceError):
    """A model pack is missing, incomplete or edited."""
