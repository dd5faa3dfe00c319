"""How an exported figure differs from the default. Importing this module loads no drawing library."""

from dataclasses import dataclass
from math import isfinite
from pathlib import Path

from engine.errors import InputError

FIGURE_FORMATS = "pdf", "png", "svg"
MIN_SIZE_INCHES, MAX_SIZE_INCHES = 2, 40

# A bound of None is automatic.
type AxisRange = tuple[float | None, float | None]


@dataclass(frozen=True)
class FigureOptions:
    """None keeps a chart's own value. `y_label` and `y_range` apply to the first chart only."""

    size_inches: tuple[float, float] | None = None
    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None
    x_range: AxisRange = None, None
    y_range: AxisRange = None, None
    # Replaces the entries of the legend, in their order.
    legend_labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not all(MIN_SIZE_INCHES <= side <= MAX_SIZE_INCHES for side in self.size_inches or ()):
            raise InputError(f"The figure's width and height must be {MIN_SIZE_INCHES} to {MAX_SIZE_INCHES} inches.")
        for axis, bounds in (("x", self.x_range), ("y", self.y_range)):
            numbers = [bound for bound in bounds if bound is not None]
            if not all(map(isfinite, numbers)) or (len(numbers) == 2 and numbers[0] >= numbers[1]):
                raise InputError(f"The {axis} range must be from a finite number to a higher one, not {bounds}.")


def get_figure_format(path: Path) -> str:
    if (file_format := path.suffix.lower().removeprefix(".")) not in FIGURE_FORMATS:
        raise InputError(f"{path} must end in .pdf, .png or .svg.")
    return file_format
