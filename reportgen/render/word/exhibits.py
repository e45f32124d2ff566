"""Formats the numbered tables and figures, each with its caption and footnotes."""

from collections.abc import Sequence
from io import BytesIO
from itertools import pairwise

from PIL import Image, ImageFilter

from reportgen.render.outline import ChartFigure, ConfusionMatrices, Exhibit, Matrix, Table, TreeFigure
from reportgen.render.word.grids import cell_runs, grid_table
from reportgen.render.word.markup import Element, border
from reportgen.render.word.styles import CAPTION_SPACING, PANEL
from reportgen.render.word.tables import TableCell, table
from reportgen.render.word.writer import Writer

CORRECT = "#dde8f4"  # The background of a confusion matrix's diagonal.
MATRIX_GAP = 16
TALLEST_UNBROKEN = 0.36  # A taller chart, as a share of the page, may break between its rows of panels.
TALLEST = 0.8  # A taller picture is shrunk, to leave room for its caption and a heading.


def _caption(writer: Writer, node: Exhibit) -> list[Element]:
    """Return the caption and the line that names the sample. The number is a field, which Word can count."""
    kind, number = node.label.split()
    label = [writer.run(f"{kind} ", "Caption Label"), *writer.field(rf"SEQ {kind} \* ARABIC", number, "Caption Label")]
    runs = [*label, writer.run(".", "Caption Label"), writer.run(f" {node.caption}")]
    # Word's own style, which most templates keep, is spaced for a caption that stands under its exhibit.
    spacing = CAPTION_SPACING if writer.outline.results.style.word_template else {}
    caption = writer.paragraph("caption", runs, keep_with_next=True, **spacing)
    return [caption, writer.paragraph("Basis", node.basis)] if node.basis else [caption]


def _footnotes(writer: Writer, texts: Sequence[str]) -> list[Element]:
    return [writer.paragraph("Note", text) for text in texts]


def numbered_table(writer: Writer, node: Table) -> list[Element]:
    tables = [
        grid_table(writer, grid, node.caption, node.long, bool(node.footnotes) and grid is node.grids[-1])
        for grid in node.grids
    ]
    return [*_caption(writer, node), *tables, *_footnotes(writer, node.footnotes)]


def confusion_matrices(writer: Writer, node: ConfusionMatrices) -> list[Element]:
    """Return the matrices two abreast, with a table for each pair."""
    pairs = [node.matrices[start : start + 2] for start in range(0, len(node.matrices), 2)]
    tables = [_matrices(writer, pair, node.caption, bool(node.footnotes) and pair is pairs[-1]) for pair in pairs]
    return [*_caption(writer, node), *tables, *_footnotes(writer, node.footnotes)]


def _matrices(writer: Writer, matrices: list[Matrix], title: str, keep_with_next: bool) -> Element:
    width, classes = (writer.width - MATRIX_GAP) / 2, len(matrices[0].header)
    widths = [0.26 * width, *[0.74 * width / classes] * classes]
    rows = _matrix_rows(writer, matrices[0])
    if len(matrices) == 2:
        widths = [*widths, MATRIX_GAP, *widths]
        for row, beside in zip(rows, _matrix_rows(writer, matrices[1]), strict=True):
            row += [TableCell([writer.paragraph("Table Text")]), *beside]
    kept = range(len(rows) if keep_with_next else len(rows) - 1)
    return table(writer, "Matrices", widths, rows, header_rows=2, kept_with_next=kept, title=title)


def _matrix_rows(writer: Writer, matrix: Matrix) -> list[list[TableCell]]:
    name = writer.paragraph("Table Heading", [*cell_runs(writer, matrix.model), writer.run(f", {matrix.cutoff}")])
    basis = writer.paragraph("Table Text", [writer.run(matrix.basis, "Muted")])
    rows = [
        [TableCell([name, basis], span=1 + len(matrix.header), vertical="bottom")],
        [TableCell([writer.paragraph("Matrix Label", text)], vertical="bottom") for text in ["", *matrix.header]],
    ]
    for outcome, cells in matrix.rows:
        rows.append([TableCell([writer.paragraph("Table Text", outcome)], vertical="center")])
        for cell in cells:
            count = writer.paragraph("Matrix Count", cell.number)
            name = writer.paragraph("Matrix Label", [writer.run(cell.name, "Muted")])
            gaps = [border(side, "#ffffff", 1.5) for side in ("top", "left", "bottom", "right")]
            rows[-1].append(TableCell([count, name], borders=gaps, background=CORRECT if cell.correct else PANEL))
    return rows


def chart(writer: Writer, node: ChartFigure) -> list[Element]:
    drawings = writer.outline.drawings
    layout = drawings.charts[node.label]
    texts = [drawings.descriptions[plot.name] for plot in layout.plots]
    by_row = [" ".join(texts[start : start + layout.per_row]) for start in range(0, len(texts), layout.per_row)]
    return _figure(writer, node, by_row, node.footnotes)


def tree(writer: Writer, node: TreeFigure) -> list[Element]:
    drawings = writer.outline.drawings
    layout = drawings.trees[node.label]
    footnote = (layout.legend + " ".join(node.footnotes)).strip()
    return _figure(writer, node, [drawings.descriptions[layout.name]], [footnote])


def _figure(writer: Writer, node: Exhibit, descriptions: list[str], footnotes: list[str]) -> list[Element]:
    """Return a figure, given the alternative text of each of its rows.

    A tall one is shown a row at a time, by cropping the one image, so that it can break across pages.
    """
    drawings = writer.outline.drawings
    figure, png = drawings.whole(node.label), drawings.file(node.label, "png")
    if writer.outline.results.style.watermark:  # Word draws it behind the pictures
        png = _see_through(png)
    width, height = (72 * float(inches) for inches in figure.get_size_inches())
    scale, edges = min(1, writer.width / width), [0, *figure.row_boundaries, height]
    if scale * height <= TALLEST_UNBROKEN * writer.height:
        edges, descriptions = [0, height], [" ".join(descriptions)]
    scale = min(scale, TALLEST * writer.height / max(bottom - top for top, bottom in pairwise(edges)))
    pictures = []
    for (top, bottom), description in zip(pairwise(edges), descriptions, strict=True):
        size, crop = (scale * width, scale * (bottom - top)), (top / height, 1 - bottom / height)
        picture = writer.picture(png, size, node.label, description, crop)
        pictures.append(writer.paragraph("Figure", [picture], keep_with_next=bool(footnotes) and bottom == height))
    return [*_caption(writer, node), *pictures, *_footnotes(writer, footnotes)]


def _see_through(png: bytes) -> bytes:
    """Make a picture's white background transparent, except close to its marks, whose edges would look ragged."""
    with Image.open(BytesIO(png)) as image:
        inked = image.convert("L").point([255] * 255 + [0]).reduce(4).point([0] + [255] * 255)
        image.putalpha(inked.filter(ImageFilter.MaxFilter(3)).resize(image.size, Image.Resampling.NEAREST))
        image.save(content := BytesIO(), "PNG", compress_level=3)
    return content.getvalue()
