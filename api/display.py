"""Tables for a notebook. Users' text stays text in them."""

from collections.abc import Iterable, Sequence
from html import escape


def as_html(heading: str, rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    """The class keeps MathJax from reading dollar signs as a formula."""
    lines = [_line("th", header)] * bool(header) + [_line("td", row) for row in rows]
    table = f"<table>{''.join(lines)}</table>" * (len(lines) > bool(header))
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(heading)}</b></p>{table}</div>'
    )


def _line(element: str, cells: Sequence[object]) -> str:
    texts = (escape("" if cell is None else str(cell)) for cell in cells)
    inside = "".join(f'<{element} style="text-align: left">{text}</{element}>' for text in texts)
    return f"<tr>{inside}</tr>"
