"""Downloading the text encoder from a loopback server, and loading an incomplete copy."""

import errno
import os
import subprocess
import sys
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from agents.mapo.encoding.encoder_loading import ENCODER_FILE_NAMES, load_encoder
from engine.errors import InputError
from tests.encoders import write_encoder
from tests.maze_factories import ROOT

FETCH_SCRIPT = """
from agents.mapo.encoding.encoder_loading import *
for attempt in range(3):
    try:
        directory = fetch_encoder("a/b", print)
    except InputError as error:
        print(find_local_encoder("a/b"), error)
assert directory == find_local_encoder("a/b")
print((directory / "model.safetensors").stat().st_size, "bytes")
"""


def test_fetch_encoder_recovers_from_missing_and_truncated_files(tiny_encoder, tmp_path):
    pending_errors = ["missing", "short"]

    class HubHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = tiny_encoder / self.path.rpartition("/")[2]
            self.body = file.read_bytes() if file.is_file() and pending_errors[:1] != ["missing"] else b""
            self.send_response(200 if self.body else 404)
            is_truncated = self.command == "GET" and file.name == "model.safetensors" and pending_errors == ["short"]
            for header, value in {
                "Content-Length": 1000 if is_truncated else len(self.body),
                "ETag": f'"{sha256(self.body).hexdigest()}"',
                "X-Repo-Commit": "a" * 40,
            }.items():
                self.send_header(header, str(value))
            self.end_headers()
            if is_truncated or (file.is_file() and not self.body):
                pending_errors.pop(0)
                self.body = self.body[:1000]

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

    with HTTPServer(("127.0.0.1", 0), HubHandler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        hub_variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "NO_PROXY": "*",
        }
        other_variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        process = subprocess.run(
            [sys.executable, "-c", FETCH_SCRIPT],
            env=other_variables | hub_variables,
            cwd=ROOT,
            capture_output=True,
            text=True,
        )
        server.shutdown()
    size = (tiny_encoder / "model.safetensors").stat().st_size
    assert process.stdout.count("None The text encoder a/b is not on this machine") == 2, process.stderr
    total_bytes = sum((tiny_encoder / file).stat().st_size for file in ENCODER_FILE_NAMES)
    assert process.stdout.endswith(f"{total_bytes} {total_bytes}\n{size} bytes\n"), process.stderr


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_load_encoder_rejects_truncated_file(tmp_path, name):
    os.truncate(write_encoder(tmp_path) / name, 50)
    with pytest.raises(InputError, match="does not hold a whole BERT encoder"):
        load_encoder(str(tmp_path))


def test_load_encoder_reports_full_disk(monkeypatch):
    def raise_disk_full(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(
        "agents.mapo.encoding.encoder_loading.get_hf_file_metadata", lambda url: SimpleNamespace(size=1)
    )
    monkeypatch.setattr("agents.mapo.encoding.encoder_loading.hf_hub_download", raise_disk_full)
    with pytest.raises(InputError, match=r"Cannot save the text encoder a/b in .*: No space left"):
        load_encoder("a/b")
