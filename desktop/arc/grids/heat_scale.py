"""The color scale of a heat map of probabilities."""

import numpy as np
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QWidget

from desktop.arc.grids.rendering import compute_heat_colors
from desktop.widgets.base.canvas import array_to_qimage
from desktop.widgets.base.factories import create_hbox, create_label

SCALE_WIDTH_PIXELS, SCALE_HEIGHT_PIXELS = 56, 10


def create_heat_scale(title: str, tooltip: str) -> QWidget:
    values = np.tile(np.linspace(0, 1, SCALE_WIDTH_PIXELS), (SCALE_HEIGHT_PIXELS, 1))
    widget, gradient_label = QWidget(), create_label(tooltip=tooltip)
    gradient_label.setPixmap(QPixmap.fromImage(array_to_qimage(compute_heat_colors(values))))
    low_label, high_label = (create_label(text, "caption", tooltip) for text in (f"{title} 0", "100%"))
    widget.setLayout(create_hbox(low_label, gradient_label, high_label, margins=(0, 0, 6, 0), spacing=4))
    return widget
