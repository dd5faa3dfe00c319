"""Assigns a key to each action of a world, from the actions' names."""

import re
from collections.abc import Sequence

from PySide6.QtGui import QKeyEvent, QKeySequence

KEY_SYMBOLS = {"Up": "↑", "Down": "↓", "Left": "←", "Right": "→"}
KEY_ALIASES = {"Backspace": "U", "Ctrl+Z": "U"}
ARROW_KEYS_BY_DIRECTION = {
    **dict.fromkeys(("up", "north", "forward", "forwards", "ahead"), "Up"),
    **dict.fromkeys(("down", "south", "back", "backward", "backwards"), "Down"),
    **dict.fromkeys(("left", "west"), "Left"),
    **dict.fromkeys(("right", "east"), "Right"),
}
# One for each action of the largest supported action space.
FALLBACK_KEYS = "1234567890QW"

# Only a verb of movement may precede the direction, so that "pick up" is not bound to an arrow key.
_DIRECTION_NAME = re.compile(r"(?:move|go|turn|step|walk|rotate|face)?[ -]?(\w+)")
_NUMBERED_NAME = re.compile(r"action ([0-9])")


def assign_keys(action_names: Sequence[str]) -> tuple[str, ...]:
    """Return a distinct key name for each action: an arrow if its name is a direction, and otherwise a digit."""
    preferred_keys = list(map(_get_preferred_key, action_names))
    unused_keys = (key for key in FALLBACK_KEYS if key not in preferred_keys)
    return tuple(
        key if key and key not in preferred_keys[:index] else next(unused_keys)
        for index, key in enumerate(preferred_keys)
    )


def get_key_name(event: QKeyEvent) -> str:
    """The keypad's keys equal the main ones. Shift is ignored, since some keyboard layouts need it for digits."""
    name = QKeySequence(event.keyCombination()).toString().replace("Shift+", "").replace("Num+", "")
    return KEY_ALIASES.get(name, name)


def _get_preferred_key(action_name: str) -> str | None:
    if match := _NUMBERED_NAME.fullmatch(action_name):
        return match[1]
    match = _DIRECTION_NAME.fullmatch(action_name)
    return ARROW_KEYS_BY_DIRECTION.get(match[1]) if match else None
