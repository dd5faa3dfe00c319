"""The user's edits of a maze run. Each has an inverse, which undoes it."""

from dataclasses import asdict, dataclass
from typing import Literal, Self

from engine.errors import InputError
from engine.key_map import KeyMap
from engine.maze.rules import Cell
from engine.runs.learner import Json

SubgoalOrigin = Literal["user", "frontier", "route", "episode", "ideal", "event"]
# A cell, a frame and an event, of which one is set.
type SubgoalPosition = tuple[Cell | None, tuple[int, ...] | None, tuple[int, ...] | None]

_PLACEMENT_KEYS = KeyMap(is_pinned="pinned")


@dataclass(frozen=True)
class SubgoalPlacement:
    """A subgoal on a cell, on one frame, or on an event, whose fields are those of `event_subgoals.Event`."""

    cell: Cell | None = None
    frame: tuple[int, ...] | None = None
    origin: SubgoalOrigin = "user"
    label: str = "A"
    is_pinned: bool = False
    event: tuple[int, ...] | None = None

    @property
    def position(self) -> SubgoalPosition:
        return self.cell, self.frame, self.event

    @classmethod
    def from_json(cls, fields: Json | None) -> Self | None:
        if fields is None:
            return None
        names = "cell", "frame", "event"
        position: Json = {name: tuple(fields[name]) for name in names if fields.get(name) is not None}
        return cls(**_PLACEMENT_KEYS.from_stored(fields) | position)


@dataclass(frozen=True)
class SubgoalEdit:
    before: SubgoalPlacement | None
    after: SubgoalPlacement | None

    @classmethod
    def from_json(cls, edit: Json) -> Self:
        return cls(SubgoalPlacement.from_json(edit["before"]), SubgoalPlacement.from_json(edit["after"]))

    def to_json(self) -> Json:
        return {name: fields and _PLACEMENT_KEYS.to_stored(fields) for name, fields in asdict(self).items()}

    def to_inverse(self) -> SubgoalEdit:
        return SubgoalEdit(self.after, self.before)

    @property
    def description(self) -> str:
        before, after = self.before, self.after
        if before is None or after is None:
            return f"add {after.label}" if after else f"delete {before.label}" if before else "nothing"
        if before.position != after.position:
            return f"move {after.label}"
        return f"{'pin' if after.is_pinned else 'unpin'} {after.label}"


@dataclass(frozen=True)
class OrderEdit:
    """Changes the order in which subgoals are visited. Both fields list their labels."""

    before: tuple[str, ...]
    after: tuple[str, ...]

    def to_json(self) -> Json:
        return {"order": asdict(self)}

    def to_inverse(self) -> OrderEdit:
        return OrderEdit(self.after, self.before)

    @property
    def description(self) -> str:
        return "reorder subgoals"


@dataclass(frozen=True)
class LevelEdit:
    """Moves what is on the cell `source` to `target`, for the rest of the episode."""

    source: Cell
    target: Cell
    # If set, the edit is refused in any other episode.
    episode_index: int | None = None

    def require_episode(self, episode_index: int) -> None:
        if self.episode_index not in (None, episode_index):
            raise InputError("That episode has ended, and its level has been reset.")

    def to_json(self) -> Json:
        return {"level": asdict(self)}

    def to_inverse(self) -> LevelEdit:
        return LevelEdit(self.target, self.source, self.episode_index)

    @property
    def description(self) -> str:
        return "change the level"


type MazeEdit = SubgoalEdit | OrderEdit | LevelEdit


def parse_edit(edit: Json) -> MazeEdit:
    if "level" in edit:
        return LevelEdit(**edit["level"] | {name: tuple(edit["level"][name]) for name in ("source", "target")})
    if "order" in edit:
        return OrderEdit(**{name: tuple(labels) for name, labels in edit["order"].items()})
    return SubgoalEdit.from_json(edit)
