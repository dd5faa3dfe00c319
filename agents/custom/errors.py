"""Reports an exception in a user-supplied agent by the user's own file and line."""

import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from engine.errors import InputError

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
_APPLICATION_PATHS = [_PACKAGE_DIRECTORY.parents[1] / name for name in ("agents", "desktop", "engine", "main.py")]


class AgentError(InputError):
    """A user-supplied agent raised an exception, or returned an invalid value."""


@cache
def is_user_file(file_name: str) -> bool:
    """Whether `file_name` belongs neither to Python, to an installed package, nor to this application."""
    path = Path(file_name).resolve()
    libraries = (Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib"))
    return not (
        file_name.startswith("<frozen")
        or "site-packages" in path.parts
        or any(map(path.is_relative_to, (*libraries, *_APPLICATION_PATHS)))
    )


def format_exception(error: BaseException) -> str:
    """Name the deepest frame of the user's code or, for an installed agent, the frame that was called."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).resolve().parent != _PACKAGE_DIRECTORY and "importlib" not in frame.filename
    ]
    frames = [frame for frame in reversed(frames) if is_user_file(frame.filename)] or frames
    return f"{text} ({frames[0].filename}, line {frames[0].lineno})" if frames else text


@contextmanager
def translate_exceptions(subject: str) -> Iterator[None]:
    """Raise AgentError for any exception of the block, including that of `sys.exit`."""
    try:
        yield
    except AgentError:
        raise
    except (Exception, SystemExit) as error:
        raise AgentError(f"{subject} raised {format_exception(error)}") from error


def get_module_file(module_name: str) -> str | None:
    file_name = getattr(sys.modules.get(module_name), "__file__", None)
    return file_name if isinstance(file_name, str) else None
