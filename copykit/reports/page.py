"""An executed notebook as one page, which needs no other file and can be read on a phone."""

from html import escape
from importlib.resources import files

from bs4 import BeautifulSoup, Tag
from nbconvert import HTMLExporter
from nbformat import NotebookNode

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
#: A figure shrinks to this share of its width at most, and then scrolls. Its smallest text is then 9 pixels high.
_LEAST_SCALE = 0.75
#: On a phone, a table with more columns than this shows each row as a list.
_MOST_COLUMNS = 3


def titled(notebook: NotebookNode, title: str) -> NotebookNode:
    """`notebook` with its first line replaced. Within an HTML block, neither Markdown nor mathematics is read."""
    _, *rest = notebook.cells[0].source.split("\n")
    heading = f'<h1 class="tex2jax_ignore mathjax_ignore">{escape(title).replace("$", "&#36;")}</h1>'
    notebook.cells[0].source = "\n".join([heading, "", *rest])
    return notebook


def to_html(notebook: NotebookNode, title: str) -> str:
    """The prose, tables and figures. The code stays in the notebook."""
    exporter = HTMLExporter(
        template_name="basic", exclude_input=True, exclude_output_prompt=True, exclude_anchor_links=True
    )
    body = BeautifulSoup(exporter.from_notebook_node(notebook)[0], "html.parser")
    for image in body.select("img[width]"):
        image["style"] = f"min-width: {_LEAST_SCALE * int(str(image['width'])):.0f}px"
        image.wrap(body.new_tag("figure", tabindex="0"))
    for table in body.select("table"):
        _label_cells(table)
    style = (files(__package__) / "page.css").read_text(encoding="utf-8")
    return (
        f'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{style}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    )


def _label_cells(table: Tag) -> None:
    """Give each cell its column's heading, which the style sheet shows beside it on a narrow screen."""
    headings = [cell.get_text() for cell in table.select("thead tr:first-child th")]
    if len(headings) > _MOST_COLUMNS:
        table["class"] = "listed"
        for row in table.select("tbody tr"):
            for cell, heading in zip(row.select("th, td")[::-1], headings[::-1], strict=False):
                cell["data-label"] = heading
