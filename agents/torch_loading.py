"""Loads torch on a background thread of the window."""

import ctypes
import importlib.util
import os
import sys
from pathlib import Path
from threading import Lock

# Threads that import torch at the same moment can each receive a partially initialized module.
_import_lock = Lock()


def is_torch_loading() -> bool:
    return _import_lock.locked()


def load_torch() -> None:
    with _import_lock:
        if sys.platform == "linux" and "torch" not in sys.modules:
            _preload_shared_libraries()
        import torch  # noqa: F401


def _preload_shared_libraries() -> None:
    """Load torch's libraries without the GIL, which the import would hold for 0.3 s. The import retries failures."""
    spec = importlib.util.find_spec("torch")
    if spec and spec.origin:
        # Called as a foreign function, since `ctypes.CDLL` also holds the GIL.
        dlopen, library_directory = ctypes.CDLL(None).dlopen, Path(spec.origin).parent / "lib"
        dlopen.restype = ctypes.c_void_p
        # In the order in which torch loads them.
        if dlopen(bytes(library_directory / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            dlopen(bytes(library_directory / "libtorch.so"), os.RTLD_NOW)
