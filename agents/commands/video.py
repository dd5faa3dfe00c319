"""`lookahead video`, which renders a run of any kind."""

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TextIO

from agents.commands.arguments import Subcommands, add_command, add_seconds_flag, add_trust_flag
from agents.commands.output import print_result
from engine.runs.learner import Json
lazy from agents.video_export import PROGRESS_PREFIX, ProgressCallback, VideoRequest
lazy from engine.runs.run_directory import RunDirectory
lazy from engine.runs.terminal import handle_interrupts, show_progress_bar

type VideoWriter = Callable[[VideoRequest, ProgressCallback], Json]


def register_commands(commands: Subcommands, write_video: VideoWriter) -> None:
    """`write_video` is a parameter because only the desktop package draws."""
    command = add_command(commands, "video", "Replay a run into a video file.", partial(handle_video, write_video))
    command.add_argument("run", type=Path, metavar="RUN")
    command.add_argument("file", type=Path, metavar="FILE", help="An .mp4 or .webm file.")
    command.add_argument("--from", dest="first_step", type=int, default=0, metavar="N", help="The first step.")
    command.add_argument(
        "--to", dest="last_step", type=int, metavar="N", help="The last step (default: the last saved)."
    )
    add_seconds_flag(command, "The video's duration (default: one step a frame, within 5 to 30 seconds).")
    command.add_argument(
        "--overlays",
        type=lambda text: tuple(text.replace(",", " ").split()),
        metavar="NAMES",
        help="For a maze run, any of visits, values, subgoals and path (default: visits,subgoals,path).",
    )
    add_trust_flag(command)
    # For `render_in_child_process`.
    command.add_argument("--progress", action="store_true", help=argparse.SUPPRESS)


def handle_video(write_video: VideoWriter, args: argparse.Namespace) -> int:
    run = RunDirectory.open_existing(args.run)
    request = VideoRequest(run, args.file, args.first_step, args.last_step, args.seconds, args.overlays, args.trust)
    print_progress = partial(_print_progress, sys.stdout)
    with handle_interrupts(_raise_interrupt), redirect_stdout(sys.stderr), show_progress_bar("Frames") as update_bar:
        result = write_video(request, print_progress if args.progress else update_bar)
    text = f"Wrote steps {result['first_step']:,} to {result['last_step']:,} as {result['seconds']:.1f} s of video"
    return print_result(args, result, f"{text}: {result['file']}")


def _print_progress(output: TextIO, completed: int, total: int) -> None:
    print(f"{PROGRESS_PREFIX}{completed} {total}", file=output, flush=True)


def _raise_interrupt() -> None:
    raise KeyboardInterrupt
