import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ladder.config import parse_settings
from ladder.page import Session
from ladder.page._server import server_of


@pytest.fixture
def table(ladder):
    """The true labels of `table.csv`, which has none."""
    rng = np.random.RandomState(0)
    frame = pd.DataFrame(rng.randn(400, 3).round(3), columns=["a", "b", "row"])
    frame.assign(note="<img src=x onerror=document.title=1>").to_csv("table.csv", index=False)
    return np.where(frame.a > 0, "up", "down")


@contextmanager
def served(port=0, classes=(), data="table.csv", **settings):
    """A session, and the address of its page."""
    with (
        Session(Path("run"), parse_settings({"data": data, **settings}), classes) as session,
        socket.create_server(("127.0.0.1", port)) as listener,
    ):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/{session.token}/"
        server = server_of(session)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        session.advisor.start()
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

    names = "chromium", "chromium-browser", "google-chrome"
    with sync_playwright() as playwright:
        try:
            path = next(filter(None, map(shutil.which, names)), None)
            chromium = playwright.chromium.launch(executable_path=path)
        except Error:
            pytest.skip("needs Chromium on the PATH, or `playwright install chromium`")
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda r: r.url.startswith("http://127.0.0.1") or faults.append(r))
        yield context.new_page()
    assert not faults
