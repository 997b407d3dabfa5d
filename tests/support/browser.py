"""A real headless Chromium, for pages served on loopback."""

import contextlib
from collections.abc import Iterator

from playwright.sync_api import Browser, sync_playwright

from tests.support import prerequisites

# With these, Chromium calls none of its maker's services, and a page can look up no other host.
_OPTIONS = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """The system's Chromium. Each `new_page` has its own cookies and login.

    Playwright runs an event loop on this thread, so `asyncio.run` fails inside the block.
    """
    program = prerequisites.chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OPTIONS)
        with contextlib.closing(browser):
            yield browser
