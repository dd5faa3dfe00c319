"""A searchable list of a run's questions."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QSortFilterProxyModel, QStringListModel, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListView

from desktop.widgets.base.factories import Panel
from engine.tables.datasets.wtq import Question

HELD_OUT_MARKER = "◆ "


class QuestionListPanel(Panel):
    # Argument: the question's index in the unfiltered list.
    question_selected = Signal(int)

    def __init__(self) -> None:
        super().__init__("Questions", "They are listed once training has begun.")
        self.search_edit = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.list_view = QListView(uniformItemSizes=True, spacing=1)
        self.list_view.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list_view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._text_model, self._filter_model = QStringListModel(self), QSortFilterProxyModel(self)
        self._filter_model.setSourceModel(self._text_model)
        self._filter_model.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.list_view.setModel(self._filter_model)
        self.body_layout.addWidget(self.search_edit)
        self.body_layout.addWidget(self.list_view, 1)
        self._questions: Sequence[Question] = ()
        self.search_edit.textChanged.connect(self._filter_model.setFilterFixedString)
        self.list_view.clicked.connect(self._select_question)
        self.list_view.activated.connect(self._select_question)

    def show_questions(self, questions: Sequence[Question], training_count: int, watched_index: int) -> None:
        if questions is not self._questions:
            self._questions = questions
            self._text_model.setStringList(
                [
                    HELD_OUT_MARKER * (index >= training_count) + " ".join(question.text.split())
                    for index, question in enumerate(questions)
                ]
            )
            self.list_view.setCurrentIndex(self._filter_model.mapFromSource(self._text_model.index(watched_index)))
            self.caption_label.setText(
                f"Click one to watch it. {HELD_OUT_MARKER}marks the {len(questions) - training_count:,} held out."
            )

    def _select_question(self, index: QModelIndex) -> None:
        self.question_selected.emit(self._filter_model.mapToSource(index).row())
