"""Downloading the text encoder from a mock hub, and validating its files."""

import json
import os
import subprocess
import sys
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from agents.mapo.encoding.encoder_loading import ENCODER_FILE_NAMES, PINNED_REVISIONS, find_local_encoder
from agents.mapo.encoding.text_encoder import TextEncoder
from agents.mapo.settings import DEFAULT_TEXT_ENCODER
from engine.errors import InputError
from tests.encoders import write_encoder

ROOT = Path(__file__).parents[1]
REVISION = PINNED_REVISIONS[DEFAULT_TEXT_ENCODER]
CONTENTS = dict(zip(ENCODER_FILE_NAMES, [b"c" * 600, b"t" * 70_000, b"w" * 25_000_000], strict=True))
FETCH_SCRIPT = """
import json, sys
from agents.mapo.encoding.encoder_loading import fetch_encoder, find_local_encoder
from agents.mapo.settings import DEFAULT_TEXT_ENCODER
from engine.errors import InputError

def report_progress(done, total):
    reports.append((done, total))
    if done > int(sys.argv[1]):
        raise InputError("Cancelled.")

reports, error = [], None
try:
    fetch_encoder(DEFAULT_TEXT_ENCODER, report_progress)
except InputError as raised:
    error = str(raised)
print(json.dumps({"reports": reports, "error": error, "is_cached": bool(find_local_encoder(DEFAULT_TEXT_ENCODER))}))
"""


@pytest.fixture
def fetch_from_hub(tmp_path):
    """Downloads in a child process, with the client's default settings, from a hub that advertises Xet."""
    paths = []

    class MockHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            paths.append(self.path)
            self.body = CONTENTS.get(self.path.rpartition("/")[2], b"")
            digest = sha256(self.body).hexdigest()
            self.send_response(200 if self.body else 404)
            for header, value in {
                "Content-Length": len(self.body),
                "ETag": f'"{digest}"',
                "X-Repo-Commit": REVISION,
                "X-Xet-Hash": digest,
                "X-Xet-Refresh-Route": f"{endpoint}/xet-read-token",
            }.items():
                self.send_header(header, str(value))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

    def run_fetch(cancel_after_bytes=10**9):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        command = [sys.executable, "-c", FETCH_SCRIPT, str(cancel_after_bytes)]
        output = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, check=True).stdout
        return json.loads(output) | {"paths": paths}

    with ThreadingHTTPServer(("127.0.0.1", 0), MockHub) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield run_fetch
        server.shutdown()


def test_download_progress_rises_to_the_size_of_all_files(fetch_from_hub):
    reports, size = fetch_from_hub()["reports"], sum(map(len, CONTENTS.values()))
    assert reports == sorted(reports)
    assert {total for _, total in reports} == {reports[-1][0]} == {size}


def test_download_requests_the_pinned_revision(fetch_from_hub):
    result = fetch_from_hub()
    assert {path for path in result["paths"] if "/resolve/" in path} == {
        f"/{DEFAULT_TEXT_ENCODER}/resolve/{REVISION}/{file}" for file in ENCODER_FILE_NAMES
    }
    assert result["is_cached"]


def test_cancel_stops_the_download_within_a_file(fetch_from_hub):
    result = fetch_from_hub(cancel_after_bytes=100_000)
    done, total = result["reports"][-1]
    assert (result["error"], result["is_cached"]) == ("Cancelled.", False)
    assert done < total / 2


def test_cached_main_branch_is_found_without_the_pinned_revision(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / f"models--{DEFAULT_TEXT_ENCODER.replace('/', '--')}"
    snapshot = write_encoder(repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(snapshot.name)
    assert find_local_encoder(DEFAULT_TEXT_ENCODER) == snapshot


@pytest.mark.parametrize(
    ("key", "value"),
    [("model_type", "roberta"), ("hidden_act", "relu"), ("position_embedding_type", "relative_key")],
)
def test_unsupported_architecture_is_rejected_by_its_config_key(tmp_path, key, value):
    config = write_encoder(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {key: value}))
    with pytest.raises(InputError, match=f"has {key} '{value}'"):
        TextEncoder(tmp_path)


def test_weight_with_a_wrong_shape_is_rejected(tmp_path):
    file = write_encoder(tmp_path) / "model.safetensors"
    weights = {name: weight.copy() for name, weight in load_file(file).items()}
    save_file(weights | {"encoder.layer.0.attention.self.key.bias": np.zeros(1, np.float32)}, file)
    with pytest.raises(InputError, match=r"key\.bias' has shape \(1,\); expected \(32,\)"):
        TextEncoder(tmp_path)


def test_gamma_and_beta_weight_names_give_the_same_vectors(tmp_path):
    file = write_encoder(tmp_path / "legacy") / "model.safetensors"
    weights = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): weight.copy()
        for name, weight in load_file(file).items()
    }
    save_file(weights, file)
    actual, expected = (
        TextEncoder(directory).encode_texts([["gold medals"]], 16)[0].vectors
        for directory in (file.parent, write_encoder(tmp_path / "current"))
    )
    np.testing.assert_array_equal(actual, expected)
