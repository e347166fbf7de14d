"""The browser is Chromium, or Firefox if `$LADDER_BROWSER` says so."""

import os
import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest

from ladder.config import parse_settings
from ladder.page._server import app_of, server_of
from tests.page.support import opened


@pytest.fixture
def table(ladder):
    """The true labels of `table.csv`, which has none."""
    rng = np.random.RandomState(0)
    frame = pd.DataFrame(rng.randn(400, 3).round(3), columns=["a", "b", "row"])
    frame.assign(note="<img src=x onerror=document.title=1>").to_csv("table.csv", index=False)
    return np.where(frame.a > 0, "up", "down")


@contextmanager
def served(port=0, classes=(), *, learns=False, proxy=None, **settings):
    """A session, and the address of its page."""
    with (
        opened(classes, learns=learns, **parse_settings(settings)) as session,
        socket.create_server(("127.0.0.1", port)) as listener,
    ):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/{session.token}/"
        server = server_of(app_of(session, proxy))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield session, url
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Each call ends the server before it."""
    with ExitStack() as stack:

        def start(*arguments, **settings):
            stack.close()
            return stack.enter_context(served(*arguments, **settings))

        start.stop = stack.close
        yield start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import Error, sync_playwright

    with sync_playwright() as playwright:
        if os.getenv("LADDER_BROWSER") == "firefox":
            # This channel drives an ordinary Firefox, and not Playwright's own build.
            path = _first_program("firefox-esr", "firefox")
            launched = playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        else:
            try:
                path = _first_program("chromium", "chromium-browser", "google-chrome")
                launched = playwright.chromium.launch(executable_path=path)
            except Error:
                pytest.skip("needs Chromium on the PATH, or `playwright install chromium`")
        yield launched
        launched.close()


def _first_program(*names):
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="module")
def context(browser):
    with browser.new_context() as context:
        yield context


@pytest.fixture
def page(context):
    """A tab in which no script may fail, and from which no request may leave this machine."""
    faults, page = [], context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1") or faults.append(r))
    yield page
    for tab in context.pages:
        tab.close()
    assert not faults
