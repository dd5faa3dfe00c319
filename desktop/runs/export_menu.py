"""The Export menu of the pages that show runs: charts, metrics and episodes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from agents.gats.manifests import RUN_KIND
from agents.run_lifecycle import create_playback
from desktop.maze_widgets.rendering.renderer import DEFAULT_LAYERS
from desktop.paged_workspace import Page
from desktop.runs.video_dialog import VideoDialog
from desktop.widgets.base.factories import create_action
from desktop.widgets.charts.export_menu import ChartExportMenu
from engine.runs.comparison import Chart
from engine.runs.export import export_runs, write_csv, write_tensorboard
from engine.runs.playback import Playback
from engine.runs.run_directory import RunDirectory
lazy from desktop.maze_widgets.rendering.image_export import save_episode_gif


class ExportMenu(ChartExportMenu):
    """Adds video, GIF, CSV and TensorBoard exports of the result of `get_runs`.

    `get_episode` returns the step and the overlay layers of the GIF. Without it, the last episode is exported.
    """

    def __init__(
        self,
        page: Page,
        get_runs: Callable[[], list[RunDirectory]] | None,
        get_charts: Callable[[], list[Chart]] | None,
        get_episode: Callable[[], tuple[int, frozenset[str]]] | None = None,
    ) -> None:
        super().__init__(page, get_charts)
        self._get_runs, self._get_episode = get_runs or list, get_episode
        self._playbacks: list[Playback] = []
        self._is_stopped = False
        self.csv_action = create_action(page, "Metrics as CSV…", self._export_csv)
        self.tensorboard_action = create_action(page, "Metrics for TensorBoard…", self._export_tensorboard)
        self.gif_action = create_action(page, "Episode as GIF…", self._export_gif, "" if get_charts else "Ctrl+E")
        self.video_action = create_action(page, "Run as video…", self._export_video)
        if get_runs:
            self._menu.addActions([self.video_action, self.gif_action, self.csv_action, self.tensorboard_action])

    def update_action_states(self) -> None:
        runs = self._get_runs()
        for action in self.menu_actions:
            action.setEnabled(bool(runs))
        self.video_action.setEnabled(len(runs) == 1)
        self.gif_action.setEnabled(len(runs) == 1 and runs[0].manifest.kind == RUN_KIND)

    def stop_playbacks(self) -> None:
        self._is_stopped = True
        for dialog in self._page.findChildren(VideoDialog):
            dialog.reject()
        for playback in list(self._playbacks):
            playback.request_stop()

    def _export_csv(self) -> None:
        if len(runs := self._get_runs()) == 1:
            self._submit_export(self._ask_output_file(runs[0].path.name, "csv"), partial(write_csv, runs[0]))
        else:
            self._submit_export(self._ask_output_directory(), lambda path: export_runs(runs, path, write_csv, ".csv"))

    def _export_tensorboard(self) -> None:
        runs = self._get_runs()
        self._submit_export(self._ask_output_directory(), lambda path: export_runs(runs, path, write_tensorboard, ""))

    def _export_gif(self) -> None:
        run = self._get_runs()[0]
        last_step = max(0, run.last_checkpoint_step - 1)
        step, layers = self._get_episode() if self._get_episode else (last_step, DEFAULT_LAYERS)

        def write_gif(path: Path) -> None:
            self._playbacks.append(playback := create_playback(run, step, trusted=True))
            if not self._is_stopped:
                save_episode_gif(playback, step, layers, path)
            self._playbacks.remove(playback)

        if self._page.confirm_module_import(run.manifest):
            self._submit_export(self._ask_output_file("episode", "gif"), write_gif)

    def _export_video(self) -> None:
        run = self._get_runs()[0]
        if self._page.confirm_module_import(run.manifest):
            overlays = tuple(self._get_episode()[1]) if self._get_episode else None
            dialog = VideoDialog(self._page, self._page.executor, run, overlays)
            dialog.video_saved.connect(lambda path: self._page.notification_posted.emit(f"Exported to {path}."))
            dialog.show()

    def _ask_output_directory(self) -> Path | None:
        directory = QFileDialog.getExistingDirectory(self._page, "Export to a directory")
        return Path(directory) if directory else None
