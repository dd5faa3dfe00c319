"""The window: Qt, pygame and pyqtgraph. No learning logic."""

import os

# pygame prints a banner on standard output, which the command line reserves for results.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("PYQTGRAPH_QT_LIB", "PySide6")
