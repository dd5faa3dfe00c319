import gc
import threading

import pytest
from PySide6.QtCore import QCoreApplication, QEvent

from desktop.app.main_window import MainWindow
from tests.desktop.window_driver import WindowDriver


@pytest.fixture(scope="module")
def deferred_garbage_collection():
    """As in the application, only this thread may collect cycles. A full collection is slow, so a module has one."""
    gc.disable()
    yield
    gc.collect()
    gc.freeze()
    gc.enable()


@pytest.fixture
def launch(qtbot, deferred_garbage_collection):
    """A function that opens a window. The test fails if a thread outlives the windows."""
    initial_threads, windows = set(threading.enumerate()), []

    def open_window(target=None):
        windows.append(window := MainWindow())
        window.resize(1280, 770)
        with qtbot.waitActive(window):
            window.show()
        driver = WindowDriver(window, qtbot)
        if target:
            window.open_target(target)
            driver.wait_until(lambda: driver.snapshot)
        return driver

    yield open_window
    for window in windows:
        window.force_close()
        window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not set(threading.enumerate()) - initial_threads
