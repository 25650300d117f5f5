"""Curves from 0 to 1 as an SVG, whose text the viewer's own fonts draw, Chinese included."""

from collections.abc import Mapping, Sequence
from html import escape

_COLOURS = ("#6b7280", "#b45309", "#0e7490", "#7c3aed", "#15803d", "#be123c", "#1d4ed8", "#a16207")
_LEFT, _TOP, _WIDTH, _HEIGHT = 46, 36, 440, 240
_POINTS = 150


def chart(title: str, across: str, curves: Mapping[str, Sequence[float]], span: float) -> str:
    """`span` is the value at the right end of the horizontal axis."""
    bottom, legend = _TOP + _HEIGHT, _LEFT + _WIDTH + 16
    width = legend + 34 + 7 * max(map(len, curves))
    height = max(bottom + 46, _TOP + 19 * len(curves))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" '
        f'font-family="system-ui, sans-serif" font-size="12" fill="#374151">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{_LEFT}" y="20" font-size="14" font-weight="600">{escape(title)}</text>',
        f'<text x="{_LEFT + _WIDTH / 2}" y="{bottom + 36}" text-anchor="middle">'
        f"{escape(across)}</text>",
    ]
    for step in range(5):
        x, y = _LEFT + _WIDTH * step / 4, bottom - _HEIGHT * step / 4
        parts += [
            f'<path d="M{_LEFT} {y}h{_WIDTH}" stroke="#e5e7eb"/>',
            f'<text x="{_LEFT - 8}" y="{y + 4}" text-anchor="end">{step / 4:g}</text>',
            f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">'
            f"{round(span * step / 4, 2 if span < 8 else None):g}</text>",
        ]
    for number, (name, values) in enumerate(curves.items()):
        places = sorted({*range(0, len(values), len(values) // _POINTS + 1), len(values) - 1})
        points = " ".join(
            f"{_LEFT + _WIDTH * (p + 1) / len(values):.1f},{bottom - _HEIGHT * values[p]:.1f}"
            for p in places
        )
        dashes = ' stroke-dasharray="5 3"' * (number >= len(_COLOURS))
        style, y = (
            f'fill="none" stroke="{_COLOURS[number % len(_COLOURS)]}" stroke-width="2"{dashes}',
            _TOP + 19 * number + 6,
        )
        parts += [
            f'<polyline points="{points}" {style}/><path d="M{legend} {y}h18" {style}/>',
            f'<text x="{legend + 24}" y="{y + 4}">{escape(name)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
