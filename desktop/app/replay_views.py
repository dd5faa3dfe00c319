"""Each run kind's replay view and side-by-side board. They are here because no workspace may import another."""

from agents.dreamer import manifests as arc_manifests
from agents.gats import manifests as maze_manifests
from agents.mapo import manifests as table_manifests
from desktop.maze_widgets.views.replay_view import MazeReplayView
from desktop.replay_view import ReplayViewFactories
from desktop.side_by_side.board import BoardFactories
from desktop.side_by_side.maze_board import MazeBoard
lazy from desktop.arc.training.replay_view import ArcReplayView
lazy from desktop.arc.training.side_by_side_board import ArcBoard
lazy from desktop.tables.training.run_panels import TableRunPanels

# The lambdas keep the imports lazy.
REPLAY_VIEW_FACTORIES: ReplayViewFactories = {
    maze_manifests.RUN_KIND: MazeReplayView,
    arc_manifests.RUN_KIND: lambda name: ArcReplayView(name),
    table_manifests.RUN_KIND: lambda name: TableRunPanels(f"{name}/tables"),
}
BOARD_FACTORIES: BoardFactories = {
    maze_manifests.RUN_KIND: MazeBoard,
    arc_manifests.RUN_KIND: lambda index: ArcBoard(index),
}
