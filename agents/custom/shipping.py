"""Sends a user-supplied agent to a study's workers, which need no copy of its files."""

import hashlib
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import cloudpickle

from agents.custom.errors import get_module_file, is_user_file, translate_exceptions
from agents.custom.loading import bind_agent_class, load_agent_class
from engine.runs.run_directory import Manifest


@dataclass(frozen=True)
class AgentPackage:
    """Part of a job, which is itself pickled. It is never written to a run."""

    pickled_class: bytes
    # Changes with the agent's code.
    digest: str

    def install_class(self, manifest: Manifest) -> None:
        bind_agent_class(manifest, cloudpickle.loads(self.pickled_class))


def package_agent(manifest: Manifest) -> AgentPackage:
    """Pickle the run's agent class, with the code of each module of the user's that it refers to."""
    agent_class = load_agent_class(manifest)
    modules = _find_user_modules(agent_class.__module__, {})
    registered_names = cloudpickle.list_registry_pickle_by_value()
    new_modules = [module for name, module in modules.items() if name not in registered_names]
    try:
        for module in new_modules:
            cloudpickle.register_pickle_by_value(module)
        with translate_exceptions(f"Pickling {agent_class.__name__} for the workers"):
            pickled_class = cloudpickle.dumps(agent_class)
    finally:
        for module in new_modules:
            cloudpickle.unregister_pickle_by_value(module)
    files = [get_module_file(name) for name in sorted({agent_class.__module__, *modules})]
    contents = [Path(file).read_bytes() for file in files if file and Path(file).is_file()]
    # The source of a class in a notebook is in no file, and that of a local class omits its closure.
    if len(contents) < len(files) or "<locals>" in agent_class.__qualname__:
        contents.append(pickled_class)
    return AgentPackage(pickled_class, hashlib.sha256(b"\0".join(contents)).hexdigest())


def _find_user_modules(name: str, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
    """Add the module `name` to `modules` if it is the user's, and likewise those that its globals come from."""
    if name not in modules and (file := get_module_file(name)) and file.endswith(".py") and is_user_file(file):
        modules[name] = sys.modules[name]
        for value in list(vars(modules[name]).values()):
            source_name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
            if isinstance(source_name, str):
                _find_user_modules(source_name, modules)
    return modules
