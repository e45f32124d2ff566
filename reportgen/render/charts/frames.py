"""Makes the frames that hold the drawings' places in the page for print, so that layout need not wait for them.

A frame is an SVG of a drawing's size, which refers to it by name. A PDF engine needs the drawing only when it writes.
"""

import re
from urllib.parse import quote, unquote

_ADDRESS = re.compile(r"data:,drawing-([\w%./~-]+)")


def frame(name: str, width: float, height: float) -> str:
    """Return the frame for a drawing whose size is given in points."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}pt" height="{height:g}pt"'
        f' viewBox="0 0 {width:g} {height:g}">'
        f'<image href="data:,drawing-{quote(name)}" width="{width:g}" height="{height:g}"/></svg>'
    )


def drawing_named_in(text: str) -> str | None:
    """Return the name of the drawing that a frame, or the address within it, refers to.

    >>> drawing_named_in(frame("evaluations.roc.curve/0", 240, 160))
    'evaluations.roc.curve/0'
    """
    address = _ADDRESS.search(text)
    return unquote(address[1]) if address else None
