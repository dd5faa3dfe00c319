"""The colors of the light and dark themes, as plain data for Qt, pygame and matplotlib alike."""

import colorsys
from dataclasses import dataclass


@dataclass(frozen=True)
class Theme:
    name: str
    window: str
    panel: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    accent_soft: str
    on_accent: str
    good: str
    bad: str
    warning: str
    warning_soft: str
    good_soft: str
    code_column: str
    code_constant: str
    # Used by the maze view, the tree and the subgoal list.
    user_subgoal: str
    discovered_subgoal: str
    floor: str
    wall: str
    visited: str
    low_value: str
    high_value: str
    series_colors: tuple[str, ...]

    def get_series_color(self, index: int) -> str:
        """Return `series_colors[index]`. Larger indices get generated hues that are a golden angle apart."""
        if index < len(self.series_colors):
            return self.series_colors[index]
        channels = colorsys.hls_to_rgb(0.382 * index % 1, 0.33 + 0.16 * (index % 3), 0.6)
        return "#" + bytes(round(255 * channel) for channel in channels).hex()


LIGHT_THEME = Theme(
    name="light", window="#eceff4", panel="#ffffff", raised="#f3f5f9", border="#d5dae3",
    text="#1b2230", muted="#5c677a", accent="#1f6feb", accent_soft="#dce9fd", on_accent="#ffffff",
    good="#14834a", bad="#cf2e3c", user_subgoal="#c9258c", discovered_subgoal="#0b8f7a",
    warning="#9a5b00", warning_soft="#fff3d6", good_soft="#e1f3e8", code_column="#7044cf", code_constant="#a8500a",
    floor="#f7f9fc", wall="#3a455c", visited="#8db8f7", low_value="#c9bdf0", high_value="#ffd978",
    series_colors=("#1f6feb", "#e07b00", "#0b8f7a", "#c9258c", "#7b52d6", "#5c677a", "#a08500", "#cf2e3c"),
)  # fmt: skip
DARK_THEME = Theme(
    name="dark", window="#10141c", panel="#1a202c", raised="#242c3b", border="#303a4d",
    text="#e4e9f2", muted="#97a3b8", accent="#5aa2ff", accent_soft="#1f3556", on_accent="#0b1220",
    good="#4fd18b", bad="#ff7580", user_subgoal="#ff72c6", discovered_subgoal="#3fd6bb",
    warning="#ffc25e", warning_soft="#3b3020", good_soft="#1f3a35", code_column="#bfa8ff", code_constant="#ffb869",
    floor="#414b5f", wall="#0b0e14", visited="#3a619f", low_value="#50439b", high_value="#a17c16",
    series_colors=("#5aa2ff", "#ffa63d", "#3fd6bb", "#ff72c6", "#b197fc", "#aab4c6", "#e3d34b", "#ff7580"),
)  # fmt: skip
THEMES_BY_NAME = {theme.name: theme for theme in (LIGHT_THEME, DARK_THEME)}
