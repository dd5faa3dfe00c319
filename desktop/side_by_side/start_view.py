"""What the Side by side page shows before its first group: each choice, with its description."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QGridLayout, QSizePolicy

from desktop.widgets.base.factories import create_button, create_hbox, create_label, create_vbox


class StartView(QFrame):
    def __init__(self, start_actions: Sequence[QAction]) -> None:
        """An action's description is its `whatsThis`."""
        super().__init__()
        self.setProperty("role", "panel")
        grid = QGridLayout()
        grid.setSpacing(12)
        grid.addWidget(create_label("Watch runs step for step, on boards above one plot", "value"), 0, 0, 1, 2)
        for row, action in enumerate(start_actions, 1):
            button = create_button(action, "choice")
            button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            grid.addWidget(button, row, 0)
            grid.addWidget(create_label(action.whatsThis(), word_wrap=True), row, 1)
        grid.setColumnStretch(1, 1)
        self.setLayout(create_vbox(None, create_hbox(None, (grid, 4), None), None))
