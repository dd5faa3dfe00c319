"""Downloads WikiTableQuestions (Pasupat and Liang, CC BY-SA 4.0) into the user's data directory."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from threading import Event
from time import time

from filelock import FileLock
lazy import pooch
lazy from requests import RequestException

from engine.data_directory import get_data_directory
from engine.errors import InputError

URL = "https://github.com/ppasupat/WikiTableQuestions/releases/download/v1.0.2/WikiTableQuestions-1.0.2-compact.zip"
ARCHIVE_BYTES = 29_267_445
SHA256 = "7c9ca7cc1ccd75fe4be0255b44be63f7b566761005f4ee6ce67e51c129d8b085"
DIRECTORY_NAME = "WikiTableQuestions"
REQUIRED_PATHS = ("csv", "data/random-split-1-train.tsv", "data/random-split-1-dev.tsv")
TIMEOUT_SECONDS = 15
# The directory prefix of a download in progress, and the age after which no process is assumed to own it.
TEMPORARY_PREFIX, ABANDONED_SECONDS = ".download-", 86_400


class DownloadCancelledError(InputError):
    """The user canceled the download. Its temporary files are removed."""


class _ProgressBar:
    """The progress bar interface that pooch requires."""

    def __init__(self, report: Callable[[int, int], None], stop: Event) -> None:
        self._report, self._stop, self.downloaded_bytes = report, stop, 0

    def update(self, size: int) -> None:
        if self._stop.is_set():
            raise DownloadCancelledError("The download was stopped.")
        self.downloaded_bytes = min(ARCHIVE_BYTES, self.downloaded_bytes + size)
        self._report(self.downloaded_bytes, ARCHIVE_BYTES)

    def reset(self) -> None:
        """pooch resets a bar just before it fills it, which would show as a step back."""

    def close(self) -> None:
        pass


def find_dataset_directory() -> Path | None:
    directory = get_data_directory() / DIRECTORY_NAME
    return directory if all((directory / part).exists() for part in REQUIRED_PATHS) else None


def download_dataset(progress: Callable[[int, int], None], stop: Event | None = None) -> Path:
    """Call `progress` with the downloaded and total byte counts. The directory is created atomically."""
    if directory := find_dataset_directory():
        return directory
    get_data_directory().mkdir(parents=True, exist_ok=True)
    for leftover_directory in get_data_directory().glob(TEMPORARY_PREFIX + "*"):
        if time() - leftover_directory.stat().st_mtime > ABANDONED_SECONDS:
            shutil.rmtree(leftover_directory, ignore_errors=True)
    pooch.get_logger().setLevel("WARNING")
    advice = f"Try again, or unpack {URL} yourself and pass that directory to --data."
    progress_bar = _ProgressBar(progress, stop or Event())
    downloader = pooch.HTTPDownloader(progress_bar, chunk_size=65_536, timeout=TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=get_data_directory()) as temporary_directory:
        try:
            pooch.retrieve(
                URL, f"sha256:{SHA256}", "archive.zip", temporary_directory, pooch.Unzip(extract_dir="."), downloader
            )
        except RequestException as error:
            cause = "the connection broke part of the way." if progress_bar.downloaded_bytes else "are you offline?"
            cause = cause if error.response is None else f"the server said {error.response.status_code}."
            raise InputError(f"Cannot download {DIRECTORY_NAME}: {cause} {advice}") from error
        except OSError as error:
            raise InputError(f"Cannot save {DIRECTORY_NAME} in {get_data_directory()}: {error.strerror}.") from error
        except DownloadCancelledError:
            raise
        except ValueError as error:
            raise InputError(f"The download of {DIRECTORY_NAME} is corrupt: its checksum is wrong. {advice}") from error
        directory = get_data_directory() / DIRECTORY_NAME
        # The window and a command may both be downloading.
        with FileLock(get_data_directory() / ".download.lock"):
            if not find_dataset_directory():
                shutil.rmtree(directory, ignore_errors=True)
                (Path(temporary_directory) / DIRECTORY_NAME).rename(directory)
    return directory
