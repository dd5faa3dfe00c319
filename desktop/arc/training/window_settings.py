"""The settings of the window's ARC runs."""

from collections.abc import Mapping
from typing import Any

from agents.dreamer.settings import ArcSettings


class WindowSettings(ArcSettings):
    @classmethod
    def get_implied_values(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """With ready-made actions, an easy task is solved long before the displayed rollout is accurate."""
        is_cells = values.get("actions", "cells") == "cells"
        return super().get_implied_values(values) | ({} if is_cells else {"stop_when_solved": False})
