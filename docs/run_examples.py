"""A mkdocs hook that has markdown-exec run the manual's plain Python blocks.

The blocks of a page share a namespace and work in a temporary folder. What a block prints is shown
below it, and so is its figure if it has the line `plt.show()  # what the picture shows`.
"""

import base64
import io
import re
import tempfile
from typing import Any

import matplotlib.pyplot as plt

_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
_SHOW = re.compile(r"^plt\.show\(\)(?:  # (.*))?$", re.MULTILINE)
_FOLDER = tempfile.TemporaryDirectory()

plt.switch_backend("agg")
plt.rcParams.update({"figure.constrained_layout.use": True, "figure.figsize": (8, 3.6)})


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    options = f'exec="on" session="{page.file.src_uri}" workdir="{_FOLDER.name}"'

    def executed(block: re.Match[str]) -> str:
        code = block[1]
        result = ' result="text"' if "print(" in code else ""
        text = f'```python {options} source="above"{result}\n{code}```'
        if shown := _SHOW.search(code):
            call = f"import sys; print(sys.modules[{__name__!r}].picture({shown[1] or ''!r}))"
            text += f'\n\n```python exec="on"\n{call}\n```'
        return text

    return _BLOCK.sub(executed, markdown)


def picture(description: str) -> str:
    """The current figure as a Markdown image. It is closed."""
    png = io.BytesIO()
    plt.savefig(png, format="png", dpi=130)
    plt.close()
    return f"![{description}](data:image/png;base64,{base64.b64encode(png.getvalue()).decode()})"
