import importlib
import inspect
import subprocess
import sys
from operator import attrgetter
from pathlib import Path
from unittest.mock import Mock

import pytest

from desktop.workers import yield_points
from desktop.workers.yield_points import EVERY_FUNCTION, YIELD_POINTS, install_yield_points, remove_yield_points
from engine.chunks import CHUNK_SIZE, iterate_chunks
from engine.pluralization import format_count


@pytest.fixture
def yield_gil(monkeypatch):
    monkeypatch.setattr(yield_points, "yield_gil", mock := Mock())
    install_yield_points()
    yield mock
    remove_yield_points()


@pytest.mark.parametrize("module_name", YIELD_POINTS)
def test_yield_points_name_python_functions(module_name):
    module = importlib.import_module(module_name)
    for name in set(YIELD_POINTS[module_name]) - {EVERY_FUNCTION}:
        function = inspect.unwrap(attrgetter(name)(module))
        assert (function.__globals__["__name__"], function.__code__.co_qualname) == (module_name, name)


def test_every_function_entry_matches_any_name(yield_gil, monkeypatch):
    monkeypatch.setitem(YIELD_POINTS, __name__, [EVERY_FUNCTION])
    yield_gil.reset_mock()
    (lambda: None)()
    yield_gil.assert_called_once()


def test_generator_yields_gil_at_every_chunk(yield_gil):
    chunks = iterate_chunks(range(3 * CHUNK_SIZE))
    yield_gil.reset_mock()
    assert [yield_gil.call_count for _ in chunks] == [1, 2, 3]


def test_import_yields_gil(yield_gil, tmp_path, monkeypatch):
    (tmp_path / "empty_module.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    yield_gil.reset_mock()
    __import__("empty_module")
    del sys.modules["empty_module"]
    yield_gil.assert_called()


def test_unlisted_function_does_not_yield_gil(yield_gil):
    yield_gil.reset_mock()
    format_count(2, "step")
    yield_gil.assert_not_called()


def test_removed_yield_point_does_not_yield_gil(yield_gil):
    remove_yield_points()
    yield_gil.reset_mock()
    list(iterate_chunks([1]))
    yield_gil.assert_not_called()


def test_yield_points_are_removed_at_interpreter_exit():
    script = """
import atexit, sys
atexit.register(lambda: print(sys.monitoring.get_tool(MONITORING_TOOL_ID)))
from desktop.workers.yield_points import MONITORING_TOOL_ID, install_yield_points
install_yield_points()
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True)
    assert (process.stdout.strip(), process.stderr) == (b"None", b"")
