import os
import subprocess
import sys

import pytest

from tests.maze_factories import ROOT

SCRIPT = """
from engine.jit import jit_entry_point

@jit_entry_point
def double(value):
    return 2 * value

print(double(21), len(double.signatures))
"""


@pytest.mark.parametrize("is_writable", [True, False])
def test_compiled_function_runs_and_is_cached_only_if_directory_is_writable(tmp_path, is_writable):
    (tmp_path / "script.py").write_text(SCRIPT)
    cache_directory = tmp_path / "__pycache__"
    if not is_writable:
        # A file at its path blocks a directory even for root, which ignores permissions.
        cache_directory.touch()
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(cache_directory))
    environment = os.environ | variables | {"PYTHONPATH": str(ROOT)}
    process = subprocess.run([sys.executable, tmp_path / "script.py"], env=environment, capture_output=True, text=True)
    assert (process.stdout, process.stderr) == ("42 1\n", "")
    assert any(tmp_path.rglob("*.nbi")) == is_writable
