import http.client
import json
import mimetypes
import random
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

from ladder import BadInput
from ladder.config import ReadOptions
from ladder.datasets import read_dataset
from ladder.labels import gather_labels
from ladder.table import ReadRequest, read_table
from tests.page.support import change, label, opened
from tests.support import ON_WINDOWS, ROOT, start_python


def ask(url, path, body=None, **headers):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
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
        "photo/0/0",
        "photo/0/4",
        "download/labels.csv",
    ):
        assert ask(url, path)[0] == 404
    assert ask(url, "api/label", {"changes": [{"row": "x"}]})[0] == 400
    assert ON_WINDOWS or Path("run/labelling").stat().st_mode & 0o077 == 0


def test_the_file_s_own_labels_count_and_a_rename_reaches_them_without_writing_it(table, ladder):
    frame = pd.read_csv("table.csv").assign(label=pd.Series(table[:30]).replace("up", "=Up"))
    frame.to_csv("table.csv", index=False)
    before = Path("table.csv").read_bytes()
    with opened() as session:
        assert [each["name"] for each in session.state()["classes"]] == ["=Up", "down"]
        session.rename_class("down", "-low")
        label(session, 50, "=up")
        with pytest.raises(BadInput, match="Another tab"):
            label(session, 50, "-low")
        with pytest.raises(BadInput, match="no label"):
            session.add_class("unsure")
        with pytest.raises(BadInput, match="in use"):
            opened()
        counts = session.state()["classes"]
    with opened() as session:
        assert session.state()["classes"] == counts and session.state()["labelled"] == 31
    flags = "--labels", "run/labels.csv", "--learners", "kernel", "--run-dir", "run"
    assert f"-low: {counts[1]['count']}" in ladder("train", "--data", "table.csv", *flags)
    assert Path("table.csv").read_bytes() == before


def test_a_quarter_are_random_with_no_guess_and_the_rest_are_near_the_border(table):
    items = []
    with opened(["down", "up"]) as session:
        for count in range(40):
            while session.advisor.picked < count and not session.advisor.failure:
                time.sleep(0.01)
            items += session.next_items("tab", [], 1)
            label(session, items[-1]["row"], table[items[-1]["row"]])
    random_ones = [item for item in items if item.get("random")]
    assert 9 <= len(random_ones) <= 11 and not any(item["guess"] for item in random_ones)
    picked = [abs(float(item["cells"][0]["text"])) for item in items[20:] if item["guess"]]
    assert len(picked) > 12 and sum(picked) / len(picked) < 0.3


def test_a_script_is_served_as_one_whatever_the_system_calls_it(serve, table):
    mimetypes.add_type("text/plain", ".js")
    with build_opener(ProxyHandler({})).open(f"{serve()[1]}app.js") as script:
        assert script.headers.get_content_type() == "text/javascript"


def test_a_label_waits_while_excel_has_the_file_open(serve, table, held_open):
    session, url = serve()
    label(session, 0, session.add_class("up"))
    body = {"changes": [change(session, 1, "up")]}
    with held_open(Path("run/labels.csv")):
        status, answer = ask(url, "api/label", body)
    assert status == 507 and b"labels.csv cannot be replaced" in answer
    assert ask(url, "api/label", body)[0] == 200
    assert pd.read_csv("run/labels.csv").row.tolist() == [1, 2]


def test_a_kill_loses_no_label_that_was_confirmed(table):
    confirmed, rng = {}, random.Random(0)
    for _ in range(2):
        words = "label", "--data", "table.csv", "--classes", "down,up", "--port", 0, "--json"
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


def test_numbers_keep_their_value_in_a_table_of_decimal_commas_and_can_be_undone(table, ladder):
    pd.read_csv("table.csv").to_csv("table.csv", index=False, sep=";", decimal=",")
    with opened(task="regression") as session:
        for row, typed in enumerate(["1,125", "2.50", "12,375", "skip", "7"]):
            label(session, row, typed)
        label(session, 1, "", was="2.50")
        with pytest.raises(BadInput, match="two ways"):
            label(session, 9, "1.125")
    found = read_dataset("table.csv", ReadOptions(task="regression"), labels=["run/labels.csv"])
    assert found.labels[[0, 2, 4]].tolist() == [1.125, 12.375, 7]
    assert found.task.has_label(found.labels).sum() == 3
    with pytest.raises(BadInput, match="another question"):
        opened(label_column="topic")


def test_long_texts_that_begin_alike_keep_their_labels_when_sorted(ladder):
    frame = pd.DataFrame({"text": [f"'{'Dear all, ' * 40}{n}" for n in range(9)]})
    frame.to_csv("table.csv", index=False)
    with opened(["a", "b"]) as session:
        label(session, 0, "a")
        label(session, 1, "b")
    frame[::-1].assign(more=1).to_csv("table.csv", index=False)
    opened().close()
    found = gather_labels(read_table("table.csv", ReadRequest(ReadOptions())), ["run/labels.csv"])
    assert found.column.texts.to_list()[-3:] == ["", "b", "a"]
