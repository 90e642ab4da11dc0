import json
import signal
import subprocess
import sys

import httpx
import pytest

from relufit.explorer import server

QUESTION = {"target": {"curve": "wave"}, "width": 3}


@pytest.fixture(scope="module")
def client(live_address):
    with httpx.Client(base_url=live_address, trust_env=False, timeout=60) as client:
        yield client


def test_only_its_own_host_and_origin_are_served(client, live_address):
    def status(**headers):
        return client.post("/api/even", json=QUESTION, headers=headers).status_code

    assert status(Origin=live_address.rstrip("/")) == 200
    assert status(Host="localhost:9000", Origin="http://localhost:9000") == 200  # a forwarded port
    assert status(Host="example.test") == 400
    assert status(Origin="http://example.test") == status(Origin="null") == 403
    assert status(Origin="http://127.0.0.1:1") == 403
    assert client.get("/api/even").status_code == 404  # a link or an image starts no work


def test_no_path_in_a_request_is_read(client, sales):
    assert client.get("/steps/unit.js").headers["content-type"].startswith("text/javascript")
    for path in ("/..%2fserver.py", "/page.html", f"/{sales}"):
        assert client.get(path).status_code == 404
    assert "refusal" in client.post("/api/upload", params={"name": str(sales)}).json()
    assert "refusal" in client.post("/api/upload", content=str(sales)).json()
    named = {"target": {"table": str(sales), "x": 0, "y": 1}}
    assert "refusal" in client.post("/api/target", json=named).json()


def test_large_or_malformed_requests_are_refused(client, monkeypatch):
    monkeypatch.setattr(server, "MAX_UPLOAD", 100)
    assert client.post("/api/upload", content=iter([b"1,2\n"] * 26)).status_code == 413
    assert client.post("/api/even", content=b" " * 9000).status_code == 413
    for body in (b"{", b"[]", b"\xff", b"[" * 8000):
        assert client.post("/api/even", content=body).status_code == 400
    for choices in ("{", "[1]", '[{"label": "", "option": "max_bytes", "value": 1}]'):
        assert client.post("/api/upload", params={"choices": choices}).status_code == 400


def test_only_the_latest_uploads_are_kept(client):
    tables = [f"x,y\n0,{n}\n1,5\n2,3\n" for n in range(server.UPLOADS_KEPT + 1)]
    keys = [client.post("/api/upload", content=table).json()["key"] for table in tables]
    answers = [
        client.post("/api/target", json={"target": {"table": k, "x": 0, "y": 1}}) for k in keys
    ]
    assert ["refusal" in each.json() for each in answers] == [True] + [False] * server.UPLOADS_KEPT


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with server.listen(0) as first:
        host, port = first.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(ValueError, match=f"Port {port} is in use"):
            server.listen(port)
        monkeypatch.setattr(server, "USUAL_PORT", port)
        with server.listen(None) as second:
            assert second.getsockname()[1] != port


def test_the_command_serves_the_named_file_and_stops_quietly(sales):
    start = [sys.executable, "-c", "from relufit.cli.main import main; main()"]
    arguments = ["explore", str(sales), "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*start, *arguments], **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            question = {"target": {"table": "file", "x": 0, "y": 1}}
            reply = httpx.post(f"{address}api/target", json=question, trust_env=False, timeout=60)
        finally:
            process.send_signal(signal.SIGTERM)
        messages = process.stderr.read()
    assert json.loads(reply.text)["x"] == list(range(1990, 2011))
    assert "21 rows" in messages and "Traceback" not in messages


@pytest.mark.parametrize(
    ("options", "message"),
    [({"x": "year", "y": "year"}, "different columns"), ({"y": "profit"}, "profit")],
)
def test_the_command_refuses_columns_that_make_no_curve(save, sales, options, message):
    with pytest.raises(ValueError, match=message):
        save(sales, [], **options)
