"""Opens the window or, where there is no display, trains in the terminal instead."""

import sys
from pathlib import Path

from agents.gats.settings import DEFAULT_STEP_BUDGET
from desktop.app.launch_target import LaunchTarget, create_demo_manifest, is_arc_task_path, resolve_launch_target
from desktop.platform_check import detect_qt_platform, format_install_instructions, get_plugin_load_error
from engine.errors import InputError
from engine.runs.run_directory import Manifest, RunDirectory
lazy from agents.catalogue import format_result_summary
lazy from agents.run_lifecycle import start_run
lazy from desktop.app.application import run_window
lazy from desktop.maze_widgets.rendering.image_export import save_result_image
lazy from engine.runs.terminal import train_in_foreground


def launch_application(source: Path | Manifest | None) -> int:
    target = resolve_launch_target(source) if isinstance(source, Path) else source or create_demo_manifest()
    platform = detect_qt_platform()
    if platform is None:
        return _train_without_display(target)
    if load_error := get_plugin_load_error(platform):
        raise InputError(format_install_instructions(platform, load_error))
    return run_window(target, platform)


def _train_without_display(target: LaunchTarget) -> int:
    if isinstance(target, Path) and is_arc_task_path(target):
        raise InputError("There is no display to open the task on. Use `lookahead arc train`.")
    if isinstance(target, Path):
        raise InputError("There is no display to open the table on. Use `lookahead table run`.")
    if isinstance(target, RunDirectory):
        raise InputError("There is no display to open the run on. Use `lookahead resume` or `lookahead export`.")
    print("There is no display, so no window can open. Training in the terminal instead.", file=sys.stderr)
    runner = start_run(target)
    print(format_result_summary(train_in_foreground(runner, DEFAULT_STEP_BUDGET)))
    image_path = runner.run_directory.path / "result.png"
    with runner.run_directory.inventory.track_writes(image_path):
        save_result_image(runner, image_path)
    print(f"Picture:       {image_path}")
    return 0
