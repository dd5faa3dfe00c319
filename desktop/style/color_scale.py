"""The legend of an overlay, as plain data for Qt and pygame alike."""

from typing import NamedTuple


class ColorScale(NamedTuple):
    title: str
    low_label: str
    high_label: str
    # At equal intervals from the low end to the high end.
    colors: tuple[str, ...]
