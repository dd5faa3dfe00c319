"""The interface that the runner requires of a learner."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

from engine.errors import InputError

# Plain JSON data.
type Json = dict[str, Any]
# Nested dictionaries whose other values are numpy arrays or JSON data.
type State = dict[str, Any]


class MetricSample(NamedTuple):
    """One measurement, such as an episode's return or a loss."""

    name: str
    value: float


class Stateful(Protocol):
    """An object whose state is stored in a checkpoint."""

    def get_state(self) -> State: ...

    def set_state(self, state: State) -> None: ...


@runtime_checkable
class Finite(Protocol):
    """A learner that can detect that training is complete."""

    @property
    def finished(self) -> bool: ...


class Learner[Snapshot = object](Stateful, Protocol):
    """A plain object with its own random generators. Its settings and edits fully determine its behavior."""

    @property
    def step_count(self) -> int: ...

    @property
    def episode_count(self) -> int: ...

    def step(self) -> list[MetricSample]: ...

    def validate_edit(self, edit: Json) -> str:
        """Return a short label for `edit`, or raise InputError with the reason for rejecting it."""

    def apply_edit(self, edit: Json) -> None: ...

    def create_snapshot(self, allow_cached: bool = False) -> Snapshot:
        """Return an immutable view for another thread. This never affects training.

        If `allow_cached`, its expensive parts may be slightly out of date.
        """

    def compute_result(self, allow_cached: bool = False) -> Json:
        """Return the result that the command line reports. If `allow_cached`, expensive metrics may be approximate."""


class NoEditsMixin:
    """For a learner that accepts no edits."""

    def validate_edit(self, edit: Json) -> str:
        raise InputError("This kind of run accepts no edits.")

    def apply_edit(self, edit: Json) -> None:
        self.validate_edit(edit)


class StepInterruptedError(Exception):
    """Raised by `Interruptible.check_interrupt`."""


@runtime_checkable
class Interruptible(Protocol):
    """A learner whose step may begin with long work that changes no state, such as an evaluation."""

    # Set by the runner, and called often during that work. If it raises, the step is taken again after an edit.
    check_interrupt: Callable[[], None]
