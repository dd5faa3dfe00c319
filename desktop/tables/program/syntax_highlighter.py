"""Syntax highlighting for programs."""

from collections.abc import Iterator

from PySide6.QtGui import QColor, QSyntaxHighlighter, QTextDocument

from desktop.style.theme_manager import theme_manager
from engine.tables.language.functions import FUNCTIONS
from engine.tables.language.syntax import MAX_CHARACTERS, TYPESET_FUNCTION_NAMES, tokenize_program


def get_utf16_length(text: str) -> int:
    """Return the length of `text` in UTF-16 code units, which Qt uses for positions: an emoji counts as two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def colorize_tokens(line: str) -> Iterator[tuple[str, QColor]]:
    """Yield each token of `line`, including its leading whitespace, with its color."""
    theme, offset = theme_manager.theme, 0
    for token in tokenize_program(line[:MAX_CHARACTERS]):
        if token.kind in ("constant", "unclosed"):
            color = theme.code_constant
        elif token.kind != "word":
            color = theme.muted
        elif token.text in FUNCTIONS or token.text in TYPESET_FUNCTION_NAMES:
            color = theme.accent
        else:
            color = theme.code_column if token.text.startswith("r.") else theme.text
        yield line[offset : token.end], QColor(color)
        offset = token.end


class ProgramHighlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        theme_manager.theme_changed.connect(self.rehighlight)

    def highlightBlock(self, text: str) -> None:
        start = 0
        for token_text, color in colorize_tokens(text):
            self.setFormat(start, length := get_utf16_length(token_text), color)
            start += length
