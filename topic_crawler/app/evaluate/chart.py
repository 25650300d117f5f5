"""Curves from 0 to 1, drawn by Matplotlib so that they can be told apart in black and white."""

import io
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING, Any

from topic_crawler.extraction.language.characters import HAN_RUN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = "#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b07800"
_DASHES = "-", "--", "-.", ":"
_MARKERS = "osv^DxP*<"  # with the dashes, 36 curves differ
_MARKS_A_CURVE = 10
_INCHES, _DOTS_AN_INCH = (6.5, 3.8), 300


def font_for(text: str) -> str | None:
    """An installed font that has the text's Chinese characters."""
    from matplotlib import font_manager

    wanted = set(map(ord, "".join(HAN_RUN.findall(text))))
    for path in sorted(font_manager.findSystemFonts()) if wanted else ():
        try:
            if wanted <= (font := font_manager.get_font(path)).get_charmap().keys():
                font_manager.fontManager.addfont(path)  # it may be newer than Matplotlib's list
                return str(font.family_name)
        except (OSError, RuntimeError):
            continue
    return None


@dataclass(frozen=True)
class Chart:
    """`span` is the value at the right end of the horizontal axis."""

    upward: str
    across: str
    curves: Mapping[str, Sequence[float]]
    span: float

    @property
    def words(self) -> str:
        return " ".join([self.upward, self.across, *self.curves])

    def _figure(self) -> "Figure":
        from matplotlib.figure import Figure

        figure = Figure(figsize=_INCHES, layout="constrained")
        axes, lines = figure.subplots(), []
        styles = zip(cycle(_COLOURS), cycle(_DASHES), cycle(_MARKERS))
        for number, values in enumerate(self.curves.values()):
            colour, dashes, marker = next(styles)
            gap = max(1, len(values) // _MARKS_A_CURVE)
            lines += axes.plot(
                [self.span * (place + 1) / len(values) for place in range(len(values))],
                values,
                color=colour,
                linestyle=dashes,
                marker=marker,
                markevery=(gap * number // len(self.curves), gap),  # apart where curves coincide
                markerfacecolor="white",
                clip_on=False,
            )
        axes.set(xlabel=self.across, ylabel=self.upward, xlim=(0, self.span), ylim=(0, 1))
        axes.grid(color="0.88")
        figure.legend(lines, self.curves, loc="outside right upper", frameon=False, handlelength=3)
        return figure

    def drawn(self, ending: str) -> bytes:
        """As svg, pdf or png. An SVG keeps its words as text, for the viewer's fonts to draw."""
        import matplotlib

        logging.getLogger("matplotlib").setLevel(logging.ERROR)
        logging.getLogger("fontTools").setLevel(logging.ERROR)
        settings: Any = {
            "font.family": ["DejaVu Sans", *filter(None, [font_for(self.words)]), "sans-serif"],
            "svg.fonttype": "none",
            "svg.hashsalt": self.upward,  # so that the same inputs give the same file
            "pdf.fonttype": 42,  # publishers refuse Type 3
            "text.parse_math": False,
            "lines.linewidth": 1.2,
            "lines.markersize": 5,
        }
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(ending)
        with matplotlib.rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            file = io.BytesIO()
            self._figure().savefig(file, format=ending, dpi=_DOTS_AN_INCH, metadata=undated)
        return file.getvalue()
