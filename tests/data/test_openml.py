"""Downloads from OpenML, with scikit-learn's own client talking to a local server."""

import gzip
import hashlib
import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from sklearn import datasets
from support import load, prepare

from learning_capacity.data import openml, source
from learning_capacity.data.source import Unavailable

# Replies that OpenML really gave for its table "zoo", which scikit-learn ships for its own tests.
RECORDED = Path(datasets.__file__).parent / "tests/data/openml/id_62"
ZOO = {"source": "openml", "id": 62, "file": "zoo", "target": "type", "missing": None}
ZOO |= {"rows": 101, "features": 16, "classes": 7}
TOY = ZOO | {"id": 7, "file": "toy", "target": "class", "missing": -999, "features": 2}
ROWS = "1,0,1\n-999,1,0\n3,?,0\n8,2,1\n"


def replies(number, description, features, qualities, arff):
    description["data_set_description"] |= {
        "url": f"https://www.openml.org/data/v1/download/{number}/table.arff",
        "md5_checksum": hashlib.md5(arff).hexdigest(),
    }
    return {
        f"/api/v1/json/data/{number}": json.dumps(description).encode(),
        f"/api/v1/json/data/features/{number}": json.dumps(features).encode(),
        f"/api/v1/json/data/qualities/{number}": json.dumps(qualities).encode(),
        f"/data/v1/download/{number}/table.arff": arff,
    }


def zoo():
    names = (
        "api-v1-jd-62.json",
        "api-v1-jdf-62.json",
        "api-v1-jdq-62.json",
        "data-v1-dl-52352.arff",
    )
    *texts, arff = (gzip.decompress((RECORDED / f"{name}.gz").read_bytes()) for name in names)
    return replies(62, *map(json.loads, texts), arff)


def toy():
    """Like the paper's tables, it has categories that are numbers."""
    kinds = {"a": "numeric", "b": "nominal", "class": "nominal"}
    common = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    features = [
        {
            "index": str(i),
            "name": name,
            "data_type": kind,
            "is_target": str(i == 2).lower(),
            **common,
        }
        for i, (name, kind) in enumerate(kinds.items())
    ]
    header = "@relation toy\n@attribute a numeric\n@attribute b {0,1,2}\n@attribute class {0,1}\n"
    about = {"id": "7", "name": "toy", "format": "ARFF", "status": "active", "description": ""}
    return replies(
        7,
        {"data_set_description": about},
        {"data_features": {"feature": features}},
        {"data_qualities": {"quality": [{"name": "NumberOfInstances", "value": "4.0"}]}},
        f"{header}@data\n{ROWS}".replace("8,2", "8,'2'").encode(),
    )


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = gzip.compress(self.server.replies[self.path])
        fault = self.server.fault if self.server.fault_at in self.path else None
        if fault == "504":
            return self.send_error(504)
        if fault == "silence":
            return self.server.over.wait()
        self.send_response(200)
        self.send_header("Content-Encoding", "gzip")
        if fault == "cut chunk":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"%x\r\n%s" % (len(body), body)
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault else body)
        return self.server.over.wait() if fault == "stall" else None

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Every HTTPS connection ends at this server, without the encryption."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as local:
        local.replies, local.asked, local.over = toy(), [], threading.Event()
        local.fault, local.fault_at = None, ""

        class ToLocal(http.client.HTTPConnection):
            def __init__(self, host, timeout, **_):
                super().__init__(*local.server_address, timeout=timeout)

        monkeypatch.setattr(http.client, "HTTPSConnection", ToLocal)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setattr(openml, "RETRY_SECONDS", 0.01)
        threading.Thread(target=local.serve_forever, args=[0.02], daemon=True).start()
        yield local
        local.over.set()
        local.shutdown()


def test_a_table_from_openml_equals_the_same_table_from_a_file(server, tmp_path):
    fetched = load(TOY, tmp_path, download=True)
    assert fetched.x.tolist() == [[1, 0], [3, 1], [3, 1], [8, 2]]  # medians fill blanks
    assert any((tmp_path / "cache" / "learning-capacity").iterdir())

    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "toy.csv").write_text(f"a,b,class\n{ROWS}")
    assert load(TOY, tmp_path, download=False).checksum == fetched.checksum


@pytest.mark.skipif(not RECORDED.exists(), reason="this scikit-learn comes without its test data")
def test_replies_recorded_from_openml(server, tmp_path):
    server.replies = zoo()
    data = load(ZOO, tmp_path, download=True)
    assert (data.x.shape, data.classes) == ((101, 16), 7)
    assert data.x[0].tolist() == [1, 0, 0, 1, 0, 0, 1, 1, 1, 1, 0, 0, 4, 0, 0, 1]  # the aardvark


@pytest.mark.slow
def test_with_downloads_off_the_cache_is_read_and_nothing_is_asked(server, tmp_path):
    with pytest.raises(Unavailable, match="Downloads are off"):
        load(TOY, tmp_path, download=False)
    assert server.asked == []
    fetched = load(TOY, tmp_path, download=True)
    server.asked.clear()
    assert load(TOY, tmp_path, download=False).checksum == fetched.checksum
    assert server.asked == []


@pytest.mark.parametrize("place", ["features", "download"])
@pytest.mark.parametrize("fault", ["504", "silence", "stall", "cut", "cut chunk"])
@pytest.mark.slow
def test_a_failed_download_says_what_to_do_and_spoils_no_later_one(
    server, tmp_path, monkeypatch, fault, place
):
    server.fault, server.fault_at = fault, place
    with monkeypatch.context() as patch:
        patch.setattr(source, "TIMEOUT_SECONDS", 0.2)
        manifest = prepare(TOY, tmp_path, True, tmp_path / "manifest.json")
    assert manifest["status"] == "unavailable"
    assert manifest["warnings"][0].startswith("The download failed")
    assert f"Save OpenML table 7 as {tmp_path}/tables/toy.csv.gz" in manifest["warnings"][0]
    server.fault = None
    assert len(load(TOY, tmp_path, download=True)) == 4
