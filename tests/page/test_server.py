"""Whom the server lets in, what it makes of odd requests, and how it starts and ends."""

import http.client
import json
import mimetypes
import os
import random
import signal
import subprocess
import sys
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

from ladder import BadInput, page, storage
from ladder.page import _access
from ladder.page._access import Proxy
from tests.page.support import change, label, opened, saved
from tests.support import ON_WINDOWS, ROOT, start_python


def ask(url, path, body=None, **headers):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        content = json.dumps(body) if isinstance(body, dict) else body
        method = "GET" if body is None else "POST"
        connection.request(method, path if path[:1] == "/" else parts.path + path, content, headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_only_this_machine_s_page_with_the_token_is_let_in(serve, table):
    Path("secret.png").write_text("not a photo")
    pd.read_csv("table.csv").assign(photo="secret.png").to_csv("table.csv", index=False)
    session, url = serve()
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert ask(url, "")[0] == ask(url, "api/state", {}, **tunnel)[0] == 200
    assert {ask(url, path)[0] for path in ("/", "/app.js", f"/{session.token[:-1]}/")} == {403}
    for headers in ({"Host": "example.org"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert ask(url, "api/state", {}, **headers)[0] == 403
    for path in (
        "../_server.py",
        "%2e%2e/_server.py",
        f"photo/0/{session.cards.key(0)}/0",
        f"photo/0/{session.cards.key(0)}/4",
        "download/labels.csv",
    ):
        assert ask(url, path)[0] == 404
    assert ask(url, "api/label", {"changes": [{"row": "x"}]})[0] == 400
    assert ON_WINDOWS or Path("run/labelling").stat().st_mode & 0o077 == 0


def test_a_script_is_served_as_one_whatever_the_system_calls_it(serve, table):
    mimetypes.add_type("text/plain", ".js")
    with build_opener(ProxyHandler({})).open(f"{serve()[1]}app.js") as script:
        assert script.headers.get_content_type() == "text/javascript"


def test_a_label_waits_while_excel_has_the_file_open(serve, table, held_open):
    session, url = serve(classes=["up"])
    label(session, 0, "up")
    body = {"changes": [change(session, 1, "up")]}
    with held_open(Path("run/labels.csv")):
        status, answer = ask(url, "api/label", body)
    assert status == 507 and b"labels.csv cannot be replaced" in answer
    assert ask(url, "api/label", body)[0] == 200
    assert pd.read_csv("run/labels.csv").row.tolist() == [1, 2]


def test_a_kill_loses_no_label_that_was_confirmed(table):
    confirmed, rng = {}, random.Random(0)
    for _ in range(2):
        words = "label", "table.csv", "--classes", "down,up", "--port", 0, "--json"
        with start_python(ROOT / "run.py", *words, "--no-browser") as child:
            url = json.loads(child.stdout.readline())["url"]
            assert json.loads(ask(url, "api/state", {})[1])["labelled"] >= len(confirmed)
            threading.Timer(rng.uniform(0.2, 0.6), child.kill).start()
            with suppress(OSError, http.client.HTTPException):
                while True:
                    wanted = {"tab": "tab", "held": [], "count": 1}
                    (item,) = json.loads(ask(url, "api/next", wanted)[1])
                    answer = item | {"label": table[item["row"]], "was": ""}
                    assert ask(url, "api/label", {"changes": [answer]})[0] == 200
                    confirmed[item["row"] + 1] = answer["label"]
        saved = pd.read_csv("results/table-labels/labels.csv").set_index("row").label
        assert confirmed and confirmed.items() <= saved.to_dict().items()


def test_half_a_character_or_deep_nesting_is_refused_and_harms_nothing(serve, table):
    _, url = serve(classes=["up"])
    status, answer = ask(url, "api/add", {"names": ["a\ud83d"]})
    assert status == 409 and b"half a character" in answer
    assert ask(url, "api/state", "[" * 100_000)[0] == 400
    assert json.loads(ask(url, "api/state", {})[1])["classes"] == [{"name": "up", "count": 0}]


def test_a_folder_that_has_stored_half_a_character_works_again(table):
    Path("run/labelling").mkdir(parents=True)
    question = {"kind": "classification", "names": ("a\ud83d",), "separator": ";"}
    stored = {"question": question, "skipped": []}
    storage.save(Path("run/labelling/state.h5"), storage.Format("ladder-labelling", 1), stored)
    with opened(learns=False) as session:
        label(session, 0, "a?")
    assert saved() == {0: "a?"}


def test_a_command_that_is_sent_again_is_done_once(serve, table):
    session, url = serve(classes=["up"])
    label(session, 0, "up")
    label(session, 1, "up")
    for _ in range(2):
        assert ask(url, "api/undo", {"request": "first"})[0] == 200
    assert saved() == {0: "up"}


def test_a_named_proxy_is_let_in_with_or_without_its_path(serve, table):
    session, url = serve(proxy=Proxy("https://Hub.example.org:443/user/me/proxy/8642/"))
    ours = {"Host": "hub.example.org", "Origin": "https://hub.example.org"}
    for prefix in ("", "/user/me/proxy/8642"):
        assert ask(url, f"{prefix}/{session.token}/api/state", {}, **ours)[0] == 200
        assert ask(url, f"{prefix}/{session.token}/app.js", **ours)[0] == 200
        assert ask(url, f"{prefix}/wrong/api/state", {}, **ours)[0] == 403
    for wrong in ({"Host": "example.org"}, {"Origin": "http://hub.example.org"}):
        assert ask(url, "api/state", {}, **ours | wrong)[0] == 403
    with pytest.raises(BadInput, match="no address of a proxy"):
        Proxy("hub.example.org/user/me")


def test_a_browser_that_blocks_gets_a_ticket_that_works_once(table, monkeypatch):
    announced, seen, has_ended = [], {}, threading.Event()

    def blocking_browser(address):
        try:
            with build_opener(ProxyHandler({})).open(address, timeout=20) as response:
                seen.update(given=address, reached=response.url)
            seen["again"] = ask(address, urlsplit(address).path)[0]
        finally:
            signal.raise_signal(signal.SIGTERM)
        has_ended.wait()

    monkeypatch.setattr(webbrowser, "open", blocking_browser)
    handler = signal.getsignal(signal.SIGTERM)
    with opened(learns=False) as session, pytest.raises(KeyboardInterrupt):
        monkeypatch.setattr(session.advisor, "start", lambda: None)
        page.serve(session, 0, announced.append, browser=True)
    has_ended.set()
    signal.signal(signal.SIGTERM, handler)
    assert seen["given"].startswith("http://127.0.0.1") and session.token not in seen["given"]
    assert [seen["reached"], seen["again"]] == [*announced, 403]


@pytest.mark.skipif(ON_WINDOWS, reason="users have no numbers there")
def test_another_users_connection_is_known_by_linux_s_list_of_sockets(tmp_path, monkeypatch):
    lines = [
        f"0: 0100007F:{port:04X} 0100007F:21C2 01 0:0 0:0 0 {user} 0 1"
        for port, user in ((5000, os.getuid()), (5001, os.getuid() + 1))
    ]
    (sockets := tmp_path / "tcp").write_text("\n".join(["header", *lines]))
    monkeypatch.setattr(_access, "_SOCKETS", sockets)
    assert [_access._is_another_users(port, 8642) for port in (5000, 5001)] == [False, True]


def test_a_command_of_finish_ends_with_a_server_that_is_killed(table):
    # This one would serve for ever. A kill closes the server's end of the pipe, as is done here.
    words = ROOT / "ladder/page/_tethered.py", "label", "table.csv", "--port=0", "--no-browser"
    with subprocess.Popen([sys.executable, "-P", *words], stdin=subprocess.PIPE) as child:
        try:
            child.stdin.close()
            assert child.wait(30) == 1
        finally:
            child.kill()


def test_the_command_takes_one_table(ladder):
    for words in ((), ("table.csv", "--data", "other.csv")):
        ladder("label", *words, status=2)
        assert "ladder label FILE" in ladder.err
