"""Finds the class of a user-supplied agent by its name, and a name for a class."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
from itertools import count
from pathlib import Path
from threading import RLock
from types import ModuleType

from agents.agent_names import DIRECTORY_KEY, AgentName
from agents.custom.errors import get_module_file, translate_exceptions
from engine.errors import InputError
from engine.runs.run_directory import Manifest

# An agent's name, and its source file if it has one.
type AgentKey = tuple[str, Path | None]

_LOCK = RLock()
# The classes that were passed as objects.
_registered_classes: dict[AgentKey, type] = {}
_loaded_classes: dict[AgentKey, type] = {}
# Each executed file's contents and module.
_file_modules: dict[Path, tuple[bytes, ModuleType]] = {}


def register_agent_class(agent_class: object) -> str:
    """Return a name by which this process finds `agent_class`. Others find it too, if it is importable."""
    if not isinstance(agent_class, type):
        raise InputError(f"agent must be a name or a class, not an instance of {type(agent_class).__name__}.")
    module = agent_class.__module__
    if (file_name := get_module_file(module)) and (
        module == "__main__" or _get_key(f"{module}:Agent")[1] != Path(file_name).resolve()
    ):
        module = str(Path(file_name).resolve()) if file_name.endswith(".py") else module
    base_name = f"{module}:{agent_class.__qualname__}"
    with _LOCK:
        # Each call of a function defines another class with the same name.
        names = (base_name + (f"#{index}" if index > 1 else "") for index in count(1))
        name = next(
            name
            for name in names
            if "<locals>" not in name or _registered_classes.get(_get_key(name), agent_class) is agent_class
        )
        _registered_classes[_get_key(name)] = agent_class
    return name


def bind_agent_class(manifest: Manifest, agent_class: type) -> None:
    """Make `load_agent_class` return `agent_class` for `manifest`, as a worker without the agent's file needs."""
    _registered_classes[_get_manifest_key(manifest)] = agent_class


def is_agent_loaded(manifest: Manifest) -> bool:
    """Whether this process has already loaded the same class from the same file."""
    return _get_manifest_key(manifest) in _loaded_classes


def list_loaded_option_names(manifest: Manifest) -> list[str]:
    """Return the constructor's parameters after the seed, or none if the class is not loaded. It imports nothing."""
    if not (agent_class := _loaded_classes.get(_get_manifest_key(manifest))):
        return []
    parameters = list(inspect.signature(agent_class).parameters.values())[3:]
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]


def load_agent_class(manifest: Manifest) -> type:
    """Import the run's agent. A single file is executed again if it has changed."""
    key, name = _get_manifest_key(manifest), AgentName.from_text(manifest.settings["agent"])
    with _LOCK:
        agent_class: object = _registered_classes.get(key)
        if agent_class is None:
            agent_class = _import_module(name, name.find_directory(manifest.inputs.get(DIRECTORY_KEY)))
            for attribute in name.class_name.split("."):
                if (agent_class := getattr(agent_class, attribute, None)) is None:
                    raise InputError(f"{name.module} defines no class {name.class_name} at its top level.")
    if not (isinstance(agent_class, type) and callable(getattr(agent_class, "act", None))):
        raise InputError(f"The agent {key[0]} must be a class with a method act(observation).")
    if hasattr(agent_class, "get_state") != hasattr(agent_class, "set_state"):
        raise InputError(f"The agent {key[0]} must have both get_state and set_state, or neither.")
    _loaded_classes[key] = agent_class
    return agent_class


def _get_manifest_key(manifest: Manifest) -> AgentKey:
    return _get_key(manifest.settings["agent"], manifest.inputs.get(DIRECTORY_KEY))


def _get_key(text: str, preferred_directory: str | None = None) -> AgentKey:
    name = AgentName.from_text(text)
    directory = name.find_directory(preferred_directory)
    return text, name.find_file(directory) if directory else None


def _import_module(name: AgentName, directory: Path | None) -> ModuleType:
    file = name.find_file(directory) if directory else None
    if file is None and (name.is_path or not _is_importable(name.module.partition(".")[0])):
        raise InputError(
            f"Cannot find the agent's {'file' if name.is_path else 'module'} {name.module!r} from {Path.cwd()}."
        )
    if directory and file:
        # As for a script, the modules beside it can be imported.
        search_paths = map(str, (directory, file.parent) if name.is_path else (directory,))
        sys.path.extend([path for path in search_paths if path not in sys.path])
        importlib.invalidate_caches()
    with translate_exceptions(f"Importing {name.module}"):
        if file and (name.is_path or ("." not in name.module and file.name != "__init__.py")):
            return _execute_file(file)
        return importlib.import_module(name.module)


def _is_importable(module_name: str) -> bool:
    return module_name in sys.modules or importlib.util.find_spec(module_name) is not None


def _execute_file(file: Path) -> ModuleType:
    """The module is named for its file, unless that would hide another module, as `agents.py` would."""
    source, module_name = file.read_bytes(), file.stem.replace(".", "_")
    if file in _file_modules and _file_modules[file][0] == source:
        return _file_modules[file][1]
    origin = get_module_file(module_name)
    if module_name not in sys.modules and (spec := importlib.util.find_spec(module_name)):
        origin = spec.origin
    if origin is None or Path(origin).resolve() != file:
        module_name += "_" + hashlib.sha256(bytes(file)).hexdigest()[:8]
    if file in _file_modules or (module := sys.modules.get(module_name)) is None:
        spec = importlib.util.spec_from_file_location(module_name, file)
        assert spec
        sys.modules[module_name] = module = importlib.util.module_from_spec(spec)
        try:
            # Not through the import system, whose bytecode cache misses an edit within the same second.
            exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[module_name]
            raise
    _file_modules[file] = source, module
    return module
