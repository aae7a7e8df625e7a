"""How a client reaches its server: in this process, or over HTTP."""

import os
from pathlib import Path

from veilface.errors import GalleryError
from veilface.gallery.inputs import Location
from veilface.gallery.stores import places
from veilface.gallery.stores.database import shown
from veilface.gallery.stores.encrypted.messages import Channel

TOKEN_VARIABLE = "VEILFACE_ACCESS_TOKEN"
TIMEOUT_SECONDS = 300


class HttpChannel:
    def __init__(self, url: str, access_token: str | None) -> None:
        import httpx

        self._name, token = shown(url), (access_token or os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise GalleryError(
                f"{self._name} needs an access token. Set {TOKEN_VARIABLE} (access_token=)."
            )
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            raise GalleryError(f"{self._name} is not a valid URL.") from None
        is_local = address.host in ("localhost", "127.0.0.1", "::1")
        if address.scheme != "https" and not is_local:
            raise GalleryError(
                f"{self._name} would send the access token in the clear. Use https://."
            )
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/octet-stream"}
        self._client = httpx.Client(
            base_url=address, headers=headers, timeout=TIMEOUT_SECONDS, trust_env=not is_local
        )

    def handle(self, message: bytes) -> bytes:
        import httpx

        try:
            response = self._client.post("encrypted", content=message)
        except httpx.HTTPError as error:
            raise GalleryError(f"Cannot reach {self._name}: {error}") from None
        if response.status_code != httpx.codes.OK:
            raise GalleryError(
                f"{self._name} answered {response.status_code}: {response.text[:200]}"
            )
        return response.content

    def close(self) -> None:
        self._client.close()


def connect(location: Location, access_token: str | None = None) -> Channel:
    if places.is_server(location):
        return HttpChannel(str(location), access_token)
    from veilface.gallery.stores.encrypted.server import Server

    return Server(Path(location))
