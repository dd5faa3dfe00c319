"""Collects reference cycles on the GUI thread only, and excludes long-lived objects so that collections stay short.

A collection on any other thread could destroy a Qt object and crash the process.
"""

import gc
import sys
from typing import override

from pyqtgraph.util.garbage_collector import GarbageCollector

_frozen_module_count = 0


class GuiThreadCollector(GarbageCollector):
    """Disables automatic collection, and collects from a timer."""

    @override
    def check(self) -> None:
        global _frozen_module_count
        # Traversing the objects of newly imported modules, such as torch, would stall the window.
        if len(sys.modules) > _frozen_module_count:
            _frozen_module_count = len(sys.modules)
            gc.freeze()
        super().check()


def freeze_surviving_objects() -> None:
    """Collect the young generations, and exclude every remaining object from later collections."""
    if not gc.isenabled():
        gc.collect(1)
        gc.freeze()


def unfreeze_objects() -> None:
    global _frozen_module_count
    _frozen_module_count = 0
    gc.unfreeze()
