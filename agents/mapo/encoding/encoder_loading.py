"""Finds the pretrained encoder in a directory or in Hugging Face's cache, or downloads it."""

import errno
import io
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

lazy from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
lazy from tqdm import tqdm

from agents.mapo.settings import DEFAULT_TEXT_ENCODER
from engine.errors import InputError
lazy from agents.mapo.encoding.text_encoder import TextEncoder

ENCODER_FILE_NAMES = ("config.json", "tokenizer.json", "model.safetensors")
# The commit that the bundled model was trained with. Any other encoder is downloaded from its main branch.
PINNED_REVISIONS = {DEFAULT_TEXT_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}

# Called with the completed and total byte counts. It may raise to cancel the download.
type ProgressCallback = Callable[[int, int], None]


def find_local_encoder(name: str) -> Path | None:
    """Return the directory of encoder `name`, or None if it is not on this machine. Never uses the network."""
    directory = Path(name).expanduser()
    if directory.is_dir():
        if missing := [file for file in ENCODER_FILE_NAMES if not (directory / file).is_file()]:
            raise InputError(f"The text encoder's directory {directory} lacks {' and '.join(missing)}.")
        return directory.absolute()
    # A cached main branch is also accepted, since a model verifies its encoder's fingerprint.
    for revision in (PINNED_REVISIONS.get(name), None):
        try:
            paths = [try_to_load_from_cache(name, file, revision=revision) for file in ENCODER_FILE_NAMES]
        except ValueError as error:
            raise InputError(f"The text encoder {name} is neither a directory nor a Hugging Face name.") from error
        if all(isinstance(path, str) for path in paths):
            return Path(str(paths[0])).parent
    return None


def fetch_encoder(name: str, progress: ProgressCallback = lambda done, total: None) -> Path:
    if directory := find_local_encoder(name):
        return directory
    try:
        return _download_files(name, progress)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES):
            raise InputError(
                f"Cannot save the text encoder {name} in {constants.HF_HUB_CACHE}: {error.strerror}."
            ) from error
        # The hub's client, its HTTP library and its transfer library each have errors of their own.
        raise InputError(
            f"The text encoder {name} is not on this machine, and downloading it from Hugging Face failed "
            f"({type(error).__name__}). Questions need it; programs run without it. Go online and try again, or "
            f"choose a directory that holds its {', '.join(ENCODER_FILE_NAMES)} (--encoder on the command line)."
        ) from error


def _download_files(name: str, progress: ProgressCallback) -> Path:
    """Reports one byte count for all of ENCODER_FILE_NAMES, which never decreases."""
    revision = PINNED_REVISIONS.get(name)
    # Offline, this fails at once, where a download would be tried again for half a minute.
    sizes = [get_hf_file_metadata(hf_hub_url(name, file, revision=revision)).size or 0 for file in ENCODER_FILE_NAMES]
    completed_bytes = reported_bytes = 0

    def report_progress(file_bytes: int) -> None:
        nonlocal reported_bytes
        # A retry may restart a file from its first byte.
        reported_bytes = max(reported_bytes, completed_bytes + file_bytes)
        progress(reported_bytes, sum(sizes))

    class ProgressAdapter(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            report_progress(int(self.n))

    # Xet calls `progress` from threads of its own and discards what it raises, so only plain HTTP can be cancelled.
    constants.HF_HUB_DISABLE_XET = True
    for file, size in zip(ENCODER_FILE_NAMES, sizes, strict=True):
        report_progress(0)
        path = hf_hub_download(name, file, revision=revision, tqdm_class=ProgressAdapter)
        completed_bytes += size
    return Path(str(path)).parent


def load_encoder(name: str, progress: ProgressCallback = lambda done, total: None) -> TextEncoder:
    return _load_cached_encoder(fetch_encoder(name, progress))


@lru_cache(1)
def _load_cached_encoder(directory: Path) -> TextEncoder:
    return TextEncoder(directory)
