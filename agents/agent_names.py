"""The name and the options of a user-supplied agent. Nothing here imports its module."""

import ast
import hashlib
import json
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple, Self

from engine.errors import InputError
from engine.runs.learner import Json

BUILT_IN_AGENTS = "gats", "dqn"
# The keys of `Manifest.inputs` that describe the agent's source file.
DIRECTORY_KEY, DIGEST_KEY = "agent_directory", "agent_digest"
_NAME_PATTERN = re.compile(r"(?P<module>[^\0]+\.py|\w+(\.\w+)*):(?P<class_name>[\w.<>#]+)")
_WORD_VALUES = {"true": True, "false": False, "none": None, "null": None}


class AgentName(NamedTuple):
    # A module's name, or the path of a .py file.
    module: str
    class_name: str

    @classmethod
    def from_text(cls, text: str) -> Self:
        if not (match := _NAME_PATTERN.fullmatch(text)):
            raise InputError(f"--agent must be gats, dqn, module:Class or FILE.py:Class, not {text!r}.")
        return cls(match["module"], match["class_name"])

    @property
    def is_path(self) -> bool:
        return self.module.endswith(".py")

    @property
    def title(self) -> str:
        return self.class_name.rpartition(".")[2]

    def find_file(self, directory: Path) -> Path | None:
        """Return the module's source file relative to `directory`, if it exists."""
        path = directory / (Path(self.module).expanduser() if self.is_path else self.module.replace(".", "/"))
        candidates = [path] if self.is_path else [path.with_name(f"{path.name}.py"), path / "__init__.py"]
        return next((file.resolve() for file in candidates if file.is_file()), None)

    def find_directory(self, preferred_directory: str | None = None) -> Path | None:
        """Return the first directory with the module: the preferred one, the working directory, or one of sys.path."""
        directories = (Path(each).absolute() for each in (preferred_directory or "", "", *sys.path))
        return next((directory for directory in directories if self.find_file(directory)), None)


def describe_agent_source(text: str) -> Json:
    """Return the inputs by which a run finds its agent from any directory, and tells two versions of it apart."""
    name = AgentName.from_text(text)
    if (directory := name.find_directory()) and (file := name.find_file(directory)):
        return {DIRECTORY_KEY: str(directory), DIGEST_KEY: hashlib.sha256(file.read_bytes()).hexdigest()[:12]}
    return {}


def qualify_agent_name(text: str, stored_directory: str | None) -> str:
    """Return the name by which a new run finds the same file as a stored one, whatever the working directory."""
    name = AgentName.from_text(text)
    directory = name.find_directory(stored_directory)
    if directory and directory != name.find_directory() and (name.is_path or "." not in name.module):
        return f"{name.find_file(directory)}:{name.class_name}"
    return text


def parse_agent_options(text: str) -> Json:
    """Parse keyword arguments such as `alpha=0.1, policy=greedy, layers=[64, 64]`. No code is executed."""
    try:
        call = ast.parse(f"f({text})", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
            raise ValueError(text)
        options = {str(keyword.arg): _evaluate_literal(keyword.value) for keyword in call.keywords if keyword.arg}
        if len(options) != len(call.keywords):
            raise ValueError(text)
        return json.loads(json.dumps(options, sort_keys=True, allow_nan=False))
    except (SyntaxError, ValueError, TypeError) as error:
        raise InputError(
            "--agent-options must be distinct NAME=VALUE pairs separated by commas, with finite numbers, booleans, "
            f"strings or lists as values, as in alpha=0.1, policy='greedy'. It is {text!r}."
        ) from error


def format_agent_options(options: Json) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in sorted(options.items()))


def _evaluate_literal(node: ast.expr) -> Any:
    return _WORD_VALUES.get(node.id.lower(), node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)
