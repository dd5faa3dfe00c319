"""Training yields the GIL to the GUI thread and to other learners."""

from math import inf
from threading import Event, Thread, get_ident

import pytest

from engine.runs import gil_scheduler


@pytest.fixture(autouse=True)
def long_timeouts(monkeypatch):
    """No wait ends by timeout, so the results do not depend on timing."""
    monkeypatch.setattr(gil_scheduler, "GUI_TIMEOUT_SECONDS", 1000)
    monkeypatch.setattr(gil_scheduler, "TIME_SLICE_TIMEOUT_SECONDS", 1000)
    yield
    gil_scheduler.mark_gui_idle(inf)


def test_yield_gil_blocks_only_other_threads_while_gui_is_prioritized():
    gil_scheduler.prioritize_gui()
    gil_scheduler.yield_gil()
    (thread := Thread(target=gil_scheduler.yield_gil)).start()
    thread.join(0.05)
    assert thread.is_alive()
    gil_scheduler.mark_gui_idle(inf)
    thread.join()


def test_yield_gil_blocks_other_learners_until_priority_ends(monkeypatch):
    monkeypatch.setattr(gil_scheduler, "PRIORITY_SECONDS", 1000)
    gil_scheduler.prioritize_thread(get_ident())
    gil_scheduler.yield_gil()
    (thread := Thread(target=gil_scheduler.yield_gil)).start()
    thread.join(0.05)
    assert thread.is_alive()
    gil_scheduler.end_priority()
    thread.join()


def test_yield_gil_passes_time_slice_on_during_long_step():
    order, step_started = [], Event()

    def run_long_step():
        with gil_scheduler.acquire_time_slice():
            step_started.set()
            while not order:
                gil_scheduler.yield_gil()
            order.append("long")

    (thread := Thread(target=run_long_step)).start()
    step_started.wait()
    with gil_scheduler.acquire_time_slice():
        order.append("short")
        thread.join(0.05)
        order.append("short again")
    thread.join()
    assert order == ["short", "short again", "long"]
