"""Maps attribute names to the keys of stored files, so that code can be renamed without changing a format."""

from collections.abc import Mapping
from typing import Any


class KeyMap:
    """Each keyword is an attribute name, and its value is the stored key."""

    def __init__(self, **keys: str) -> None:
        self._keys = keys
        self._names = {key: name for name, key in keys.items()}

    def to_stored[T](self, values: Mapping[str, T]) -> dict[str, T]:
        """Return `values` by stored key. A name that is not in the map is its own key."""
        return {self._keys.get(name, name): value for name, value in values.items()}

    def from_stored(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The inverse of `to_stored`."""
        return {self._names.get(key, key): value for key, value in stored.items()}

    def read_attributes(self, source: object) -> dict[str, Any]:
        """Return the mapped attributes of `source` by stored key."""
        return {key: getattr(source, name) for name, key in self._keys.items()}

    def write_attributes(self, target: object, stored: Mapping[str, object]) -> None:
        """Set each mapped attribute of `target` from `stored`."""
        for name, key in self._keys.items():
            setattr(target, name, stored[key])
