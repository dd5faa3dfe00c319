"""The dialog that selects a file's text encoding from previews."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QRadioButton, QWidget

from desktop.widgets.base.dialogs import DIALOG_MARGINS, create_dialog_buttons
from desktop.widgets.base.factories import create_label, create_vbox

ENCODING_LABELS = {
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift-JIS)",
    "cp949": "Korean (CP949)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1252": "Western (Windows-1252)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "gb18030": "Simplified Chinese (GBK)",
    "big5hkscs": "Traditional Chinese (Big5)",
    "euc_jis_2004": "Japanese (EUC-JP)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "koi8-u": "Cyrillic (KOI8-U)",
    "tis-620": "Thai (TIS-620)",
}


class EncodingDialog(QDialog):
    def __init__(self, file_name: str, previews: dict[str, str], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose the encoding")
        prompt_label = create_label(
            f"The encoding of {file_name} is ambiguous. Choose the preview that reads correctly.", word_wrap=True
        )
        layout = create_vbox(prompt_label, margins=DIALOG_MARGINS, spacing=8)
        self.encoding_buttons = {
            encoding: QRadioButton(ENCODING_LABELS.get(encoding, encoding.upper())) for encoding in previews
        }
        for encoding, text in previews.items():
            preview = QPlainTextEdit(text, readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
            preview.setProperty("role", "code")
            preview.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            layout.addWidget(self.encoding_buttons[encoding])
            layout.addWidget(preview)
        next(iter(self.encoding_buttons.values())).setChecked(True)
        layout.addWidget(create_dialog_buttons(self, "Open"))
        self.setLayout(layout)
        self.resize(560, 110 + 130 * len(previews))

    @property
    def selected_encoding(self) -> str:
        return next(encoding for encoding, button in self.encoding_buttons.items() if button.isChecked())
