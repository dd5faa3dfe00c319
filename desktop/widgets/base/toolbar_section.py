"""The page-specific section of a toolbar."""

from PySide6.QtWidgets import QLayout, QSizePolicy, QStackedWidget

from desktop.widgets.base.row_fitter import RowFitter


class ToolbarSection(QStackedWidget):
    """If it is too narrow, its controls are shortened. A QToolBar would hide the whole stack."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._fitter = RowFitter(self, self._get_row)
        self.currentChanged.connect(self._fitter.fit_row)

    def _get_row(self) -> QLayout | None:
        return section.layout() if (section := self.currentWidget()) else None
