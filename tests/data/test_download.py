import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from core.data.builtin.sources import MissingDataError, SourceFile
from core.data.catalog import load_dataset
from core.errors import HardsightError

CONTENT = b"1,2,3\n" * 50_000
pytestmark = pytest.mark.usefixtures("no_data")


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        _, kind, name = self.path.split("/")
        body = {"wrong": CONTENT[::-1], "page": b"<!doctype html>Sign in"}.get(kind, CONTENT)
        self.send_response(200 if kind != "gone" and name == "a%2B.txt" else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:1000] if kind == "broken" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def source(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        base, checksum = (
            f"http://127.0.0.1:{server.server_port}",
            hashlib.sha256(CONTENT).hexdigest(),
        )
        yield lambda *kinds: SourceFile(
            "made-up", "a+.txt", checksum, tuple(f"{base}/{kind}/" for kind in kinds)
        )
        server.shutdown()


def test_a_bad_mirror_gives_way_to_a_good_one(source):
    progress = []
    assert (
        source("broken", "good").fetch(lambda _, share: progress.append(share)).read_bytes()
        == CONTENT
    )
    assert 0 < progress[0] < progress[-1] == 1
    assert source().fetch(print).read_bytes() == CONTENT  # a second fetch needs no mirror


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("broken", "broke off"), ("wrong", "checksum"), ("page", "web page"), ("gone", "404")],
)
def test_a_failed_download_names_its_cause_and_leaves_nothing(source, tmp_path, kind, cause):
    with pytest.raises(HardsightError, match=cause):
        source(kind).fetch(lambda *_: None)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_changed_file_is_refused_and_fetched_again(source):
    source("good").fetch(lambda *_: None).write_bytes(b"edited")
    with pytest.raises(HardsightError, match="checksum differs"):
        source().verified()
    assert source("good").fetch(lambda *_: None).read_bytes() == CONTENT


def test_loading_never_downloads():
    with pytest.raises(MissingDataError, match="files of nsl-kdd are not on this machine"):
        load_dataset("nsl-kdd")
