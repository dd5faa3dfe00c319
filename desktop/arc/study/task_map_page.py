"""The page with the map of the tasks, their clusters, and each task's neighbors."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt
from PySide6.QtGui import QAction, QColor

from agents.studies.arc.result_rows import METHOD_TITLES, WORLD_MODEL_AGENTS
from agents.studies.arc.results import TaskEmbedding
from desktop.arc.gallery.thumbnails import ThumbnailList, get_thumbnail_size
from desktop.arc.study.base_page import BaseStudyPage
from desktop.arc.study.controller import StudyController
from desktop.arc.study.prior_display import build_prior_legend, get_label_colors, list_profile_labels
from desktop.arc.study.scatter_plot import TaskMarker, TaskScatterPlot
from desktop.arc.study.view_model import ResultsViewModel
from desktop.style.theme_manager import blend_colors, theme_manager
from desktop.widgets.base.factories import Panel, create_combo_box, create_label, create_splitter
from desktop.widgets.charts.band_chart import BandChart
from desktop.widgets.charts.plot import PlotLegend
from desktop.workers.executor import BackgroundExecutor
from engine.pluralization import format_count
from engine.runs.comparison import Band, Chart

COLOR_BY_CLUSTER, COLOR_BY_SOLVED, COLOR_BY_STEP_ADVANTAGE, COLOR_BY_TIME_ADVANTAGE, COLOR_BY_PRIOR = range(5)
COLOR_MODE_LABELS = "By cluster", "By solved", "By advantage in steps", "By advantage in time", "By prior needed"
MAP_CAPTION = (
    "Tasks that the agent treats alike lie close; large dots are solved. Point to see one, click to train on it."
)
NO_MAP_MESSAGE = "These results have no map yet. Run the study that clusters the tasks."
NO_PROFILES_LABEL = "No profiles yet. Run the study that finds the priors."
# The absolute advantage at which a marker's color saturates.
COLOR_SATURATION_ADVANTAGE = 0.25


class TaskMapPage(BaseStudyPage):
    def __init__(self, executor: BackgroundExecutor, show_digits_action: QAction, controller: StudyController) -> None:
        super().__init__(executor, show_digits_action, controller)
        self.feature_set_combo = create_combo_box([], "A signature is what a task's own model predicts and prefers")
        self.color_mode_combo = create_combo_box(
            COLOR_MODE_LABELS, "The advantage is the world model's, over the plain actor-critic"
        )
        self.cluster_combo = create_combo_box([], "The cluster whose typical tasks are shown")
        self.scatter_plot, self.legend, self.silhouette_chart = (
            TaskScatterPlot(),
            PlotLegend(),
            BandChart(show_title=False),
        )
        self.typical_task_list, self.similar_task_list, self.operations_label = (
            ThumbnailList(),
            ThumbnailList(),
            create_label(word_wrap=True),
        )
        self._build_layout()
        self.feature_set_combo.activated.connect(lambda: self.show_results(controller.results))
        self.color_mode_combo.currentIndexChanged.connect(self._show_markers)
        self.cluster_combo.activated.connect(self._select_cluster)
        self.scatter_plot.marker_selected.connect(self._select_task)
        self.scatter_plot.marker_activated.connect(self._train_on_task)
        for thumbnail_list in (self.typical_task_list, self.similar_task_list):
            thumbnail_list.setMinimumHeight(get_thumbnail_size().height() + 4)
            thumbnail_list.clicked.connect(self._select_thumbnail)
            thumbnail_list.activated.connect(self._select_thumbnail)
        theme_manager.theme_changed.connect(self._show_markers)

    @property
    def agent_name(self) -> str:
        return self.feature_set_combo.currentData() or WORLD_MODEL_AGENTS[0]

    @property
    def task_map(self) -> TaskEmbedding | None:
        return self.study_controller.results.task_maps.get(self.agent_name) if self.study_controller.results else None

    def show_results(self, results: ResultsViewModel | None) -> None:
        agent = self.agent_name
        self.feature_set_combo.clear()
        for name, embedding in results.task_maps.items() if results else ():
            self.feature_set_combo.addItem(embedding.title, name)
        self.feature_set_combo.setCurrentIndex(max(0, self.feature_set_combo.findData(agent)))
        self.cluster_combo.clear()
        task_map = self.task_map
        for control in (self.feature_set_combo, self.color_mode_combo, self.cluster_combo):
            control.setEnabled(task_map is not None)
        self.scatter_plot.placeholder_text = (
            NO_MAP_MESSAGE if results and not self.study_controller.is_clustering else self.placeholder_text
        )
        self._show_silhouettes(task_map.silhouettes if task_map else [])
        if results and task_map:
            sizes = [
                task_map.cluster_labels.count(cluster_index)
                for cluster_index in range(len(task_map.representative_indices))
            ]
            self.cluster_combo.addItems(
                [
                    f"Cluster {cluster_number}: {format_count(size, 'task')}"
                    for cluster_number, size in enumerate(sizes, 1)
                ]
            )
            self.typical_task_list.solved_fingerprints = self.similar_task_list.solved_fingerprints = (
                results.get_solved_fingerprints(self.agent_name)
            )
        else:
            self.show_task(None, agent)
            self.operations_label.clear()
            for thumbnail_list in (self.typical_task_list, self.similar_task_list):
                thumbnail_list.show_entries([], None, "")
        self._show_markers()

    def _build_layout(self) -> None:
        map_panel = Panel("Map", MAP_CAPTION, self.feature_set_combo, self.color_mode_combo)
        map_panel.body_layout.addWidget(self.scatter_plot, 1)
        map_panel.body_layout.addWidget(self.legend)
        typical_panel = Panel("Typical tasks", "", self.cluster_combo)
        typical_panel.hide_caption()
        typical_panel.body_layout.addWidget(self.operations_label)
        typical_panel.body_layout.addWidget(self.typical_task_list, 1)
        self._silhouette_panel = Panel("Silhouette", "")
        self._silhouette_panel.body_layout.addWidget(self.silhouette_chart, 1)
        similar_panel = Panel("Similar tasks", "Nearest by their features, and joined to it on the map.")
        similar_panel.body_layout.addWidget(self.similar_task_list, 1)
        horizontal, vertical = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        cluster_splitter = create_splitter(
            "arc/map/clusters", horizontal, (typical_panel, 71), (self._silhouette_panel, 29)
        )
        left_splitter = create_splitter("arc/map/left", vertical, (map_panel, 67), (cluster_splitter, 33))
        right_splitter = create_splitter("arc/map/right", vertical, (self.task_panel, 60), (similar_panel, 40))
        self.set_body_widget(create_splitter("arc/map", horizontal, (left_splitter, 59), (right_splitter, 41)))

    def _show_silhouettes(self, values: list[float]) -> None:
        counts = [float(count) for count in range(2, len(values) + 2)]
        bands = [Band("", 1, counts, values, values, values)] * bool(values)
        self.silhouette_chart.show_chart(Chart("", "number of clusters", "silhouette", bands))
        caption = f"Best at {values.index(max(values)) + 2} clusters: {max(values):.2f}" if values else ""
        self._silhouette_panel.caption_label.setText(caption)

    def _show_markers(self) -> None:
        results, task_map = self.study_controller.results, self.task_map
        if not (results and task_map):
            self.scatter_plot.show_markers([], [])
            self.legend.show_entries([])
            return
        markers = [
            self._create_marker(results, task_id, cluster)
            for task_id, cluster in zip(task_map.task_ids, task_map.cluster_labels, strict=True)
        ]
        self.scatter_plot.show_markers(markers, task_map.points)
        self.legend.show_entries(self._build_legend_entries(results, task_map))
        is_selection_on_map = self.selected_task and self.selected_task.id in task_map.task_ids
        self._select_task(
            task_map.task_ids.index(self.selected_task.id)
            if self.selected_task and is_selection_on_map
            else task_map.representative_indices[0][0]
        )

    def _create_marker(self, results: ResultsViewModel, task_id: str, cluster: int) -> TaskMarker:
        theme, color_mode, row = (
            theme_manager.theme,
            self.color_mode_combo.currentIndex(),
            results.get_row(task_id, self.agent_name),
        )
        is_solved = bool(row and row.is_success)
        if color_mode == COLOR_BY_PRIOR:
            profile, label_colors = results.prior_profiles.get(task_id), get_label_colors()
            colors = (
                [label_colors[label] for label in list_profile_labels(profile)] if profile else [_get_neutral_color()]
            )
            # A task without a profile gets a small marker, which does not cover the others.
            first_color, *other_colors = map(QColor, colors)
            return TaskMarker(results.tasks[task_id], first_color, profile is not None, tuple(other_colors))
        if color_mode == COLOR_BY_CLUSTER:
            color = QColor(theme.get_series_color(cluster))
        elif color_mode == COLOR_BY_SOLVED:
            color = QColor(
                theme.good
                if is_solved
                else theme.warning
                if row and row.demonstrations_solved
                else _get_neutral_color()
            )
        else:
            world_model_row = results.get_row(task_id, self._world_model_agent)
            advantage = (
                world_model_row
                and (
                    world_model_row.advantage_steps
                    if color_mode == COLOR_BY_STEP_ADVANTAGE
                    else world_model_row.advantage_time
                )
            ) or 0.0
            color = blend_colors(
                _get_neutral_color(),
                theme.get_series_color(advantage < 0),
                min(1, abs(advantage) / COLOR_SATURATION_ADVANTAGE) ** 0.5,
            )
        return TaskMarker(results.tasks[task_id], color, is_solved)

    @property
    def _world_model_agent(self) -> str:
        """The world model agent whose advantage is shown."""
        return WORLD_MODEL_AGENTS[self.agent_name.endswith(WORLD_MODEL_AGENTS[1])]

    def _build_legend_entries(self, results: ResultsViewModel, task_map: TaskEmbedding) -> list[tuple[str, str]]:
        theme, color_mode = theme_manager.theme, self.color_mode_combo.currentIndex()
        if color_mode == COLOR_BY_CLUSTER:
            return [
                (theme.get_series_color(cluster_index), f"Cluster {cluster_index + 1}")
                for cluster_index in range(len(task_map.representative_indices))
            ]
        if color_mode == COLOR_BY_PRIOR:
            entries = build_prior_legend(results.prior_profiles.values())
            return [*entries, (_get_neutral_color(), "No profile" if entries else NO_PROFILES_LABEL)]
        if color_mode == COLOR_BY_SOLVED:
            return [
                (theme.good, "Solved"),
                (theme.warning, "Fits only the demonstrations"),
                (_get_neutral_color(), "Unsolved"),
            ]
        world_model_label = f"{METHOD_TITLES[self._world_model_agent]} ahead"
        return [
            (theme.get_series_color(0), world_model_label),
            (_get_neutral_color(), "Equal"),
            (theme.get_series_color(1), "Actor-critic ahead"),
        ]

    def _select_task(self, task_index: int) -> None:
        results, task_map = self.study_controller.results, self.task_map
        assert results
        assert task_map
        cluster_index = task_map.cluster_labels[task_index]
        self.show_task(task_map.task_ids[task_index], self.agent_name)
        self.scatter_plot.highlight_markers(task_index, task_map.neighbor_indices[task_index])
        with QSignalBlocker(self.cluster_combo):
            self.cluster_combo.setCurrentIndex(cluster_index)
        description_label = "Typical here" if results.action_set == "cells" else "More promising here"
        description = (
            f" {description_label}: {task_map.cluster_descriptions[cluster_index]}."
            if task_map.cluster_descriptions[cluster_index]
            else ""
        )
        members = [
            task_id
            for task_id, cluster in zip(task_map.task_ids, task_map.cluster_labels, strict=True)
            if cluster == cluster_index
        ]
        self.operations_label.setText(results.summarize_operations(members) + description)
        self._show_thumbnails(self.typical_task_list, task_map.representative_indices[cluster_index])
        self._show_thumbnails(self.similar_task_list, task_map.neighbor_indices[task_index])

    def _show_thumbnails(self, thumbnail_list: ThumbnailList, task_indices: Sequence[int]) -> None:
        results, task_map = self.study_controller.results, self.task_map
        assert results
        assert task_map
        if (
            entries := [results.task_entries[task_map.task_ids[task_index]] for task_index in task_indices]
        ) != thumbnail_list.entries:
            thumbnail_list.show_entries(entries, None, "")
        thumbnail_list.clearSelection()

    def _select_cluster(self, cluster_index: int) -> None:
        if task_map := self.task_map:
            self._select_task(task_map.representative_indices[cluster_index][0])

    def _select_thumbnail(self, index: QModelIndex) -> None:
        if (task_map := self.task_map) and index.isValid():
            self._select_task(task_map.task_ids.index(index.data()))

    def _train_on_task(self, task_index: int) -> None:
        self._select_task(task_index)
        self.train_action.trigger()


def _get_neutral_color() -> str:
    return blend_colors(theme_manager.theme.panel, theme_manager.theme.muted, 0.4).name()
