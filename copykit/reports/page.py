"""An executed notebook as one page that needs no network."""

from html import escape
from importlib.resources import files
from typing import Any

from nbconvert import HTMLExporter
from nbformat import NotebookNode

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def titled(notebook: NotebookNode, title: str) -> Any:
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
    body, _ = exporter.from_notebook_node(notebook)
    style = (files(__package__) / "page.css").read_text(encoding="utf-8")
    return (
        f'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{style}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    )
