"""Shares the GIL between the GUI thread and the training threads.

numpy releases the GIL for about a microsecond several times per step. Each time, a waiting thread wakes too late to
acquire it and restarts its switch interval, so it can starve for seconds.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from threading import Condition, get_ident
from time import perf_counter, sleep

# Long enough for another thread to wake.
YIELD_SLEEP_SECONDS = 0.00002
# For TIMER_SLACK_SECONDS after a frame is due, `yield_gil` sleeps briefly. After that it blocks until the GUI thread is
# idle, but only up to GUI_TIMEOUT_SECONDS, since the GUI thread may be waiting for the caller.
TIMER_SLACK_SECONDS, GUI_TIMEOUT_SECONDS = 0.002, 0.25
# The length of a time slice, and the maximum wait for one, since its holder may be in a long step.
TIME_SLICE_SECONDS, TIME_SLICE_TIMEOUT_SECONDS = 0.02, 0.06
# The maximum time for which one background thread suspends the others.
PRIORITY_SECONDS = 0.2

# A process has one GIL, so this state is global.
_state_changed = Condition()
_frame_due_at, _time_slice_ends_at = inf, 0.0
_gui_thread_id: int | None = None
# The ids of the threads that train unthrottled. The first holds the time slice.
_thread_queue: deque[int] = deque()
# The thread that the user is waiting for, as after an edit. The others wait for it until `_priority_ends_at`.
_priority_thread_id: int | None = None
_priority_ends_at = 0.0


def mark_gui_idle(seconds: float) -> None:
    """Called on the GUI thread when it has no work for the next `seconds`."""
    global _frame_due_at, _gui_thread_id
    with _state_changed:
        _frame_due_at, _gui_thread_id = perf_counter() + seconds, get_ident()
        _state_changed.notify_all()


def prioritize_gui() -> None:
    """Called on the GUI thread before a frame, or other work that the user is waiting for."""
    mark_gui_idle(-TIMER_SLACK_SECONDS)


def prioritize_thread(thread_id: int) -> None:
    """Suspend the other background threads until `thread_id` calls `end_priority`."""
    global _priority_thread_id, _priority_ends_at
    with _state_changed:
        _priority_thread_id, _priority_ends_at = thread_id, perf_counter() + PRIORITY_SECONDS
        _state_changed.notify_all()


def end_priority() -> None:
    global _priority_ends_at
    with _state_changed:
        if _priority_thread_id == get_ident():
            _priority_ends_at = 0.0
            _state_changed.notify_all()


def yield_gil() -> None:
    """Yield to the GUI thread if a frame is due, to a thread with priority, or to the next time slice."""
    now = perf_counter()
    if now > _frame_due_at and get_ident() != _gui_thread_id:
        if TIMER_SLACK_SECONDS < now - _frame_due_at < GUI_TIMEOUT_SECONDS:
            with _state_changed:
                timeout = _frame_due_at + GUI_TIMEOUT_SECONDS - now
                _state_changed.wait_for(lambda: perf_counter() - _frame_due_at < TIMER_SLACK_SECONDS, timeout)
        else:
            sleep(YIELD_SLEEP_SECONDS)
    if now < _priority_ends_at:
        if get_ident() not in (_priority_thread_id, _gui_thread_id):
            with _state_changed:
                _state_changed.wait_for(lambda: not _priority_ends_at or _has_priority(), _priority_ends_at - now)
    elif len(_thread_queue) > 1 and now > _time_slice_ends_at and get_ident() in _thread_queue:
        _leave_queue()
        _join_queue()


@contextmanager
def acquire_time_slice() -> Iterator[None]:
    """Schedule learners round-robin. Otherwise the one that calls torch most often would starve."""
    _join_queue()
    try:
        yield
    finally:
        _leave_queue()


def _has_priority() -> bool:
    return _priority_thread_id == get_ident() and perf_counter() < _priority_ends_at


def _join_queue() -> None:
    global _time_slice_ends_at
    with _state_changed:
        _thread_queue.append(thread_id := get_ident())
        _state_changed.wait_for(lambda: _thread_queue[0] == thread_id or _has_priority(), TIME_SLICE_TIMEOUT_SECONDS)
        # The margin lets a runner with short steps end its own time slice, and then execute its commands.
        _time_slice_ends_at = perf_counter() + 1.2 * TIME_SLICE_SECONDS


def _leave_queue() -> None:
    with _state_changed:
        _thread_queue.remove(get_ident())
        _state_changed.notify_all()
