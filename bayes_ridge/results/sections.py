"""A result as paragraphs and tables, set as text for a terminal or as HTML for a notebook."""

import html
from collections.abc import Iterable
from dataclasses import dataclass

from bayes_ridge.display import plain, table


@dataclass(frozen=True)
class Cells:
    """A table of text, of which at most `most` rows are shown."""

    header: list[str]
    rows: list[list[str]]
    most: int | None = None
    caption: str = ""


class Code(str):
    """A paragraph that is to be pasted."""


type Section = str | Cells
"""A paragraph keeps its line breaks, so users' text goes into it through `plain`."""


def as_text(sections: Iterable[Section]) -> str:
    return "\n\n".join(part if isinstance(part, str) else _text_table(part) for part in sections)


def as_html(sections: Iterable[Section]) -> str:
    body = "\n".join(_paragraph(part) if isinstance(part, str) else _html_table(part) for part in sections)
    # Without these classes a notebook would set whatever lies between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _text_table(cells: Cells) -> str:
    text = table(cells.header, cells.rows, cells.most)
    return f"{plain(cells.caption)}\n{text}" if cells.caption else text


def _html_table(cells: Cells) -> str:
    shown = cells.rows[: cells.most]
    header = "".join(f'<th scope="col">{_escaped(cell)}</th>' for cell in cells.header)
    rows = [_html_row(name, values) for name, *values in shown]
    if hidden := len(cells.rows) - len(shown):
        rows.append(_html_row(f"… {hidden:,} more", [""] * (len(cells.header) - 1)))
    caption = f"<caption>{_escaped(cells.caption)}</caption>" if cells.caption else ""
    return f"<table>{caption}<thead><tr>{header}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def _html_row(name: str, values: list[str]) -> str:
    cells = "".join(f"<td>{_escaped(value)}</td>" for value in values)
    return f'<tr><th scope="row" style="text-align: left"><bdi>{_escaped(name)}</bdi></th>{cells}</tr>'


def _paragraph(text: str) -> str:
    if isinstance(text, Code):
        return f"<pre><code>{_escaped(text)}</code></pre>"
    return f"<p>{'<br>'.join(map(_escaped, text.splitlines()))}</p>"


def _escaped(text: str) -> str:
    return html.escape(plain(text))
