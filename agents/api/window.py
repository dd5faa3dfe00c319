"""Opens the window from a script or a notebook."""

import sys
from pathlib import Path
lazy import subprocess

from agents.keyword_arguments import PathArgument, parse_path
from engine.errors import InputError


def open_window(path: PathArgument | None = None) -> None:
    """Open the window on a maze, table, ARC task or run, and block until it is closed.

    The window runs in a child process: Qt needs a main thread and an event loop, which a notebook's kernel owns.
    """
    arguments = [] if path is None else [parse_path(path).absolute()]
    command: list[str | Path] = [sys.executable, Path(__file__).parents[2] / "main.py", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            output = process.communicate()[0]
        except KeyboardInterrupt:
            # On SIGTERM the window saves its runs and exits.
            process.terminate()
            process.communicate()
            raise
    if process.returncode == 2:
        raise InputError(output.rpartition("lookahead: ")[2].strip())
    sys.stderr.write(output)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
