"""Draws the small bar charts in tables' cells. They have no axes or text, and are too many for a Figure each."""

from collections.abc import Sequence

from reportgen.render.theme import OTHER_COLOURS

WIDTH, HEIGHT = 96, 16
WIDEST_BIN = 16


def spark_bars(series: Sequence[Sequence[float]], accent: str) -> str:
    """Return an SVG of one series of bars in the accent colour, or of two side by side with the first in grey."""
    tallest = max((height for heights in series for height in heights), default=0) or 1
    bin_width = min(WIDTH / max(len(series[0]), 1), WIDEST_BIN)
    width, paths = 0.8 * bin_width / len(series), []
    for rank, (heights, colour) in enumerate(zip(series, [OTHER_COLOURS[1], accent][-len(series) :], strict=True)):
        bars = (
            f"M{index * bin_width + rank * width:.1f} {HEIGHT}v-{HEIGHT * height / tallest:.1f}h{width:.1f}V{HEIGHT}z"
            for index, height in enumerate(heights)
            if height > 0
        )
        paths.append(f'<path fill="{colour}" d="M0 0{"".join(bars)}"/>')
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(paths)}</svg>'
