"""Decides how many steps all members take next. It needs no Qt."""

from math import inf

# The duration that a batch of steps should not exceed, so that the boards keep moving. The members wait for a frame
# between batches, so maximum speed needs longer ones.
THROTTLED_BATCH_SECONDS, MAX_BATCH_SECONDS = 0.045, 0.25
# The limit on a batch is never lower, since each batch also costs a snapshot of every member.
MIN_BATCH_LIMIT = 4


class StepClock:
    def __init__(self, now: float) -> None:
        self._polled_at = now
        self._due_step_count = 0.0
        self._last_batch_size = 0

    def take_batch(self, now: float, steps_per_second: float | None) -> int:
        """Return the size of the next batch. Call it once the last has finished. None is unthrottled."""
        elapsed_seconds, self._polled_at = max(now - self._polled_at, 1e-3), now
        batch_seconds = MAX_BATCH_SECONDS if steps_per_second is None else THROTTLED_BATCH_SECONDS
        growth_factor = min(2.0, batch_seconds / elapsed_seconds)
        max_size = max(MIN_BATCH_LIMIT, growth_factor * self._last_batch_size)
        # No steps fall due during a pause.
        counted_seconds = min(elapsed_seconds, MAX_BATCH_SECONDS)
        due_count = inf if steps_per_second is None else self._due_step_count + steps_per_second * counted_seconds
        self._last_batch_size = size = int(min(due_count, max_size))
        # Steps that the members are too slow for are dropped, or they would follow in a burst.
        self._due_step_count = min(due_count - size, 1.0)
        return size
