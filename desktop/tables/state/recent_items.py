"""Lists of recently used texts, stored in the data directory and shared by every window."""

from typing import cast

from desktop.preferences import open_preferences


class RecentItems:
    def __init__(self, preference_key: str, max_item_count: int) -> None:
        self._preference_key, self._max_item_count = preference_key, max_item_count

    def read_items(self) -> list[str]:
        """Return the items, most recent first."""
        return cast("list[str]", open_preferences().value(self._preference_key, [], list))

    def add_item(self, item: str) -> None:
        items = list(dict.fromkeys([item, *self.read_items()]))
        open_preferences().setValue(self._preference_key, items[: self._max_item_count])

    def clear_items(self) -> None:
        open_preferences().remove(self._preference_key)
