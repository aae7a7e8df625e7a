"""The service's page, in headless Chromium.

VEILFACE_SCREENSHOT names a file for the README's picture.
"""

import base64
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
DROP = """async ([id, content]) => {
    const dataTransfer = new DataTransfer();
    const bytes = Uint8Array.from(atob(content), (c) => c.charCodeAt(0));
    dataTransfer.items.add(new File([bytes], `${id}.png`));
    const zone = document.getElementById(id).parentElement;
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=QUIET, chromium_sandbox=os.geteuid() != 0
        )
        yield browser.new_page(viewport={"width": 820, "height": 620})


def test_the_page(page, gallery, service, photos):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(service.url)

    def drop(face, iris):
        for trait, name in [("face", face), ("iris", iris)]:
            page.evaluate(
                DROP, [trait, base64.b64encode((photos / f"{name}.png").read_bytes()).decode()]
            )

    def press(button, outcome):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_contain_text(outcome)

    drop("face-2-0", "iris-2-0")
    press("Identify", "Enter an access token")
    page.get_by_label("Access token").fill(service.tokens["manage"])
    page.get_by_label("Subject").fill("<b>bold</b>")
    press("Enrol", "Enrolled <b>bold</b>.")
    gallery.remove("<b>bold</b>")
    page.get_by_label("Subject").fill("synthetic-2")
    press("Enrol", "Enrolled synthetic-2.")
    expect(page.locator("#surrogate")).to_have_js_property("naturalWidth", 64)
    drop("face-2-1", "iris-2-1")
    press("Verify", "Match: this is synthetic-2.")
    if file := os.environ.get("VEILFACE_SCREENSHOT"):
        page.screenshot(path=file)
    press("Identify", "Identified synthetic-2.")
    before = gallery.surrogate("synthetic-2")
    press("Renew", "Renewed")
    assert gallery.surrogate("synthetic-2") != before
    drop("face-2-1", "iris-3-0")
    press("Verify", "No match")
    drop("iris-2-0", "face-2-0")
    press("Verify", "swapped")
    assert all(url.removeprefix("blob:").startswith(service.url) for url in requested)
