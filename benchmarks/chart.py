"""What the benchmarks' SVG charts share."""

import math
from collections.abc import Sequence
from html import escape

COLORS = ("#1f83c4", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
# The chart paints its own background, so it stays readable on a page of the other scheme.
STYLE = """<style>
svg { color: #1f2328 } .paper { fill: #fff } .grid { stroke: #ddd }
@media (prefers-color-scheme: dark) {
  svg { color: #e6edf3 } .paper { fill: #0d1117 } .grid { stroke: #30363d }
}
</style>"""


def ticks(low: float, high: float) -> list[float]:
    """A few round numbers that span the range."""
    span = max(high - low, 1)
    unit = 10 ** math.floor(math.log10(span / 5))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 5)
    return [gap * n for n in range(math.floor(low / gap), math.ceil((low + span) / gap) + 1)]


def text(x: float, y: float, words: str, **attributes: str) -> str:
    """An underscore in an attribute's name stands for a hyphen."""
    extra = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in attributes.items())
    return f'<text x="{x:.1f}" y="{y:.1f}"{extra}>{escape(words)}</text>'


def document(
    panels: Sequence[str], columns: int, width: int, height: int, caption: str = ""
) -> str:
    """Lays out panels of one size in rows."""
    full_width = width * min(len(panels), columns)
    full_height = height * math.ceil(len(panels) / columns) + (25 if caption else 0)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{full_width}" height="{full_height}" '
        f'viewBox="0 0 {full_width} {full_height}" '
        'font-family="sans-serif" font-size="11" fill="currentColor">',
        STYLE,
        '<rect class="paper" width="100%" height="100%"/>',
    ]
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        lines += [f'<g transform="translate({column * width} {row * height})">', panel, "</g>"]
    if caption:
        lines.append(text(10, full_height - 10, caption))
    return "\n".join([*lines, "</svg>\n"])
