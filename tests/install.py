"""Installs the last commit outside the checkout, from a git URL and then from a wheel. Each must open the window.

The wheel must also hold every asset, and run the docs' commands and Python examples, and each kind of run.
`--quick` reduces the training budgets.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np

from tests.arc_factories import create_task_data, write_tasks
from tests.maze_factories import ROOT

# Every page of every workspace draws, and the bundled results and icons are installed.
WINDOW_SCRIPT = """
import sys
from time import monotonic, sleep
from PySide6.QtWidgets import QApplication
from desktop.style.theme_manager import load_icon, theme_manager
from desktop.app.main_window import MainWindow
from desktop.arc.study.controller import StudyController

application = QApplication([])
theme_manager.set_theme("light")
(window := MainWindow()).show()
for workspace in (window.tables_workspace, window.arc_workspace, window.runs_workspace):
    list(workspace.preload_pages())
controller = window.findChild(StudyController)
controller.refresh_sources()
(studies_view := window.runs_workspace.studies_view).showEvent(None)
deadline = monotonic() + 60
while not controller.results and monotonic() < deadline:
    application.processEvents()
    sleep(0.01)
has_assets = controller.results.task_maps and studies_view.charts and not load_icon("app").isNull()
window.force_close()
sys.exit(0 if has_assets and sys.prefix in sys.modules["desktop"].__file__ else 1)
"""

# Run after the documented commands, on what those have created.
FURTHER_COMMANDS = """
resume door-key --steps 2100
fork door-key --step 1000
resume q-run --steps 20100 --trust
table pack my-model model.safetensors
table ask assets/tables/medals.csv "How many nations are there?" --model model.safetensors
study sweep --agent my_agent:MyAgent --steps 100 --vary size=5,7 --seeds 1
arc predict my_challenges.json --seconds 1 --out kaggle.json
"""
# By the start of a command, the flags that `--quick` appends. They override earlier ones.
QUICK_FLAGS = {
    "maze train --size": "--steps 500",
    "resume first-run": "--steps 600",
    "resume q-run": "--steps 600",
    "table train": "--steps 6",
    "study maze": "--seeds 1 --steps 100 --jobs 1",
    "study": "--jobs 1",
    "arc predict": "--jobs 1",
}


def list_code_blocks(language, pages=None):
    pages = pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [block for page in pages for block in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)]


def iter_documented_commands():
    """Yield the arguments of each command, except those that open the window or whose block has a placeholder."""
    for block in list_code_blocks("sh"):
        commands = [shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines()]
        if not any(word.isupper() for words in commands for word in words):
            yield from (words[1:] for words in commands if len(words) > 2 and Path(words[0]).name == "lookahead")


def reduce_budget(arguments):
    flags = next((flags for start, flags in QUICK_FLAGS.items() if " ".join(arguments).startswith(start)), "")
    return [*arguments, *flags.split()]


def write_example_files(directory):
    """Write the files that the examples name, and return `directory`."""
    for name in ("tables", "sokoban"):
        shutil.copytree(ROOT / "assets" / name, directory / "assets" / name)
    # A user's own `assets` and `agents` must not shadow the installed packages.
    (directory / "agents.py").write_text("raise SystemExit('the wrong agents')")
    (directory / "my_agent.py").write_text(list_code_blocks("python", [ROOT / "docs/own-agent.md"])[0])
    (directory / "my-task.json").write_text(json.dumps(create_task_data(np.fliplr)))
    (directory / "my_challenges.json").write_text(json.dumps({"flip": create_task_data(np.flipud)}))
    write_tasks(directory / "my-tasks", {rule.__name__: rule for rule in (np.fliplr, np.flipud, np.sort, np.transpose)})
    return directory


def list_missing_assets(wheel_path):
    command = ["git", "ls-tree", "-r", "--name-only", "HEAD", "assets"]
    with ZipFile(wheel_path) as wheel:
        return sorted(set(subprocess.check_output(command, cwd=ROOT, text=True).splitlines()) - set(wheel.namelist()))


class Installation:
    """A new virtual environment, and the commands that have failed in it."""

    def __init__(self, directory):
        venv.create(directory, with_pip=True)
        self.directory, self.command_count, self.failures = directory, 0, []

    def run_command(self, program, *arguments, cwd=None):
        print("$", text := shlex.join(map(str, (program, *arguments))), flush=True)
        command = [self.directory / "bin" / program, *arguments]
        self.command_count += 1
        if subprocess.run(command, cwd=cwd or self.directory, stdout=subprocess.DEVNULL).returncode:
            self.failures.append(text)

    def install_package(self, requirement):
        self.run_command("pip", "uninstall", "--quiet", "--yes", "lookahead-lab")
        self.run_command("pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)
        if self.failures:
            sys.exit(f"Failed: {self.failures}")
        self.run_command("lookahead", "--help")
        self.run_command("python", "-c", WINDOW_SCRIPT)


def check_installation(root, is_quick):
    """Return the number of commands that were run, and a description of each failure."""
    installation, url = Installation(root / "environment"), f"git+{ROOT.as_uri()}"
    installation.run_command("pip", "wheel", "--no-deps", url, cwd=root)
    wheel_path = next(root.glob("*.whl"))
    installation.install_package(url)
    installation.install_package(f"{wheel_path}[minigrid]")
    directory = write_example_files(root / "commands")
    for arguments in (*iter_documented_commands(), *map(shlex.split, FURTHER_COMMANDS.strip().splitlines())):
        installation.run_command("lookahead", *reduce_budget(arguments) if is_quick else arguments, cwd=directory)
    examples = [block for block in list_code_blocks("python") if re.search(r"\bimport |\bapi\.", block)]
    (script_path := root / "examples.py").write_text("\n".join(examples), "utf-8")
    installation.run_command("python", script_path, cwd=write_example_files(root / "examples"))
    missing_assets = [f"{name} is not in the wheel" for name in list_missing_assets(wheel_path)]
    return installation.command_count, installation.failures + missing_assets


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    is_quick = parser.parse_args().quick
    with TemporaryDirectory() as directory:
        for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(name, None)
        os.environ.update(LOOKAHEAD_HOME=f"{directory}/home", QT_QPA_PLATFORM="offscreen")
        command_count, failures = check_installation(Path(directory), is_quick)
    print(f"{command_count} commands, {len(failures)} failures", *failures, sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
