import errno
import hashlib
import io
import os
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from engine.errors import InputError
from engine.tables.datasets import download
from engine.tables.datasets.download import download_dataset, find_dataset_directory


class TruncatingHandler(SimpleHTTPRequestHandler):
    def copyfile(self, source, output):
        output.write(source.read(self.server.max_bytes))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve a small archive on the loopback address, and point the download URL at it."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip_file:
        for name in ("csv/200-csv/0.csv", "data/random-split-1-train.tsv", "data/random-split-1-dev.tsv"):
            zip_file.writestr(f"WikiTableQuestions/{name}", "a" * 100_000)
    (tmp_path / "data.zip").write_bytes(archive.getvalue())
    with HTTPServer(("127.0.0.1", 0), partial(TruncatingHandler, directory=tmp_path)) as server:
        server.max_bytes = -1
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "URL", f"http://127.0.0.1:{server.server_port}/data.zip")
        monkeypatch.setattr(download, "ARCHIVE_BYTES", len(archive.getvalue()))
        monkeypatch.setattr(download, "SHA256", hashlib.sha256(archive.getvalue()).hexdigest())
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def ignore_progress(downloaded_bytes, total_bytes):
    pass


def test_download_dataset_unpacks_into_data_directory(server, home):
    assert find_dataset_directory() is None
    directory = download_dataset(ignore_progress)
    assert directory == find_dataset_directory() == home / "WikiTableQuestions"
    assert (directory / "csv/200-csv/0.csv").stat().st_size == 100_000


def test_download_dataset_reports_increasing_progress(server, home):
    fractions = []
    download_dataset(lambda downloaded_bytes, total_bytes: fractions.append(downloaded_bytes / total_bytes))
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] == 1


def test_download_dataset_reuses_existing_directory(server, home, tmp_path):
    directory = download_dataset(ignore_progress)
    (tmp_path / "data.zip").unlink()
    assert download_dataset(ignore_progress) == directory


def test_download_dataset_replaces_incomplete_directory(server, home):
    (home / "WikiTableQuestions/csv").mkdir(parents=True)
    assert find_dataset_directory() is None
    assert download_dataset(ignore_progress) == find_dataset_directory()


@pytest.mark.parametrize("failure", ["corrupt", "404", "offline", "broke", "stopped"])
def test_failed_download_names_cause_and_leaves_no_files(failure, server, home, tmp_path):
    stop = threading.Event()
    if failure == "corrupt":
        (tmp_path / "data.zip").write_bytes(b"something else")
    elif failure == "404":
        (tmp_path / "data.zip").unlink()
    elif failure == "broke":
        server.max_bytes = 200_000
    elif failure == "offline":
        server.shutdown()
        server.server_close()
    with pytest.raises(InputError, match=failure):
        download_dataset(lambda downloaded_bytes, total_bytes: stop.set() if failure == "stopped" else None, stop)
    assert list(home.iterdir()) == []


def test_full_disk_is_not_reported_as_network_error(server, home):
    def raise_disk_full(downloaded_bytes, total_bytes):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(InputError, match=r"Cannot save WikiTableQuestions in .*: No space left"):
        download_dataset(raise_disk_full)
    assert list(home.iterdir()) == []


def test_download_dataset_removes_only_abandoned_temporary_directories(server, home):
    for name in (".download-old", ".download-new"):
        (home / name).mkdir(parents=True)
    os.utime(home / ".download-old", (0, 0))
    download_dataset(ignore_progress)
    assert [path.name for path in home.glob(".download-*")] == [".download-new"]
