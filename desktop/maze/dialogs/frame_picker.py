"""A dialog that selects one of the frames that the agent has observed."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtWidgets import QDialog, QListView, QWidget

from agents.gats.inspection.snapshot import MazeSnapshot
from desktop.widgets.base.dialogs import DIALOG_MARGINS, create_dialog_buttons
from desktop.widgets.base.factories import create_label, create_vbox
from desktop.widgets.lookahead.state_images import is_one_hot, render_thumbnail


class _FrameListModel(QAbstractListModel):
    """Decodes frames only when they scroll into view, since there may be thousands."""

    def __init__(self, snapshot: MazeSnapshot, parent: QWidget) -> None:
        super().__init__(parent)
        self._snapshot = snapshot

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex | None = None) -> int:
        return len(self._snapshot.replay_frames)

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DecorationRole:
            return render_thumbnail(self._snapshot.decode_frames([self._snapshot.replay_frames[index.row()]])[0], 96)
        # A second number below a state's number would be ambiguous.
        is_numbered = role == Qt.ItemDataRole.DisplayRole and not is_one_hot(self._snapshot.observation_image)
        return str(index.row() + 1) if is_numbered else None


class FramePickerDialog(QDialog):
    def __init__(self, snapshot: MazeSnapshot, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Make a subgoal from a frame")
        self._replay_frames = snapshot.replay_frames
        self.frame_list = QListView(uniformItemSizes=True, gridSize=QSize(112, 124))
        self.frame_list.setViewMode(QListView.ViewMode.IconMode)
        self.frame_list.setMovement(QListView.Movement.Static)
        self.frame_list.setResizeMode(QListView.ResizeMode.Adjust)
        self.frame_list.setModel(model := _FrameListModel(snapshot, self))
        self.frame_list.setCurrentIndex(model.index(0))
        self.frame_list.doubleClicked.connect(self.accept)
        caption_label = create_label(
            f"The {len(snapshot.replay_frames):,} frames that the agent has seen, in the order that it first saw them.",
            "caption",
        )
        self.setLayout(
            create_vbox(
                caption_label, self.frame_list, create_dialog_buttons(self, "Add subgoal"), margins=DIALOG_MARGINS
            )
        )
        self.resize(840, 600)

    @property
    def selected_frame(self) -> tuple[int, ...]:
        return self._replay_frames[self.frame_list.currentIndex().row()]
