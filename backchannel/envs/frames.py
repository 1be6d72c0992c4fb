"""Text as a picture, for the render mode `rgb_array`."""

import textwrap

import numpy as np
from numpy.typing import NDArray

_COLUMNS = 100
_LINES = 36
_INDENT = " " * len("System  ")


def draw_text(text: str) -> NDArray[np.uint8]:
    """The last lines of `text` that fit. Every frame has the same size, as a video needs."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    lines = []
    for line in text.splitlines():
        lines += textwrap.wrap(line, _COLUMNS, subsequent_indent=_INDENT)
    figure = Figure(figsize=(8, 6.4), dpi=100, facecolor="white")
    shown = "\n".join(lines[-_LINES:])
    figure.text(0.02, 0.98, shown, color="black", family="monospace", size=9, va="top", parse_math=False)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
