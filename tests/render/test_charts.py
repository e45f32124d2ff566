"""Charts as matplotlib Figures: their marks, their text, their files, and the process that draws them."""

import itertools
import os
import re
import subprocess
import sys
from base64 import b64encode
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pdfplumber
import pytest
from fontTools.ttLib import TTFont
from helpers import cases, spec
from matplotlib.text import Text
from PIL import Image

import reportgen
from reportgen.exhibits import Axis, Mark, Panel, TreeDiagram
from reportgen.render import background
from reportgen.render.charts.draw import draw, draw_here
from reportgen.render.charts.figures import figure, page_svg, save
from reportgen.render.charts.plots import ChartLayout, Plot, Series
from reportgen.render.charts.text import text_width, wrap
from reportgen.render.charts.tree_layout import WIDTH, lay_out_tree
from reportgen.render.charts.typeface import Typeface
from reportgen.render.compose import compose
from reportgen.render.pdf.engines import WEASYPRINT
from reportgen.render.theme import FONT_FILES, Pen
from reportgen.results import Style
from reportgen.workers import second_process
from reportgen.workers.second_process import request_for

DEFAULT = Typeface.of(Style())
SERIF = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSerif.ttf")
AWKWARD = ["$10k-$20k", r"\$ <b>&", "bell\x07tab\tend", "信用評価", "_first"]
LONG = [f"WWW months since the most recent delinquency {ending}" for ending in ("A", "B", "C", "D", "E")]


def plot(mark="bars", names=(), on="y", typeface=DEFAULT, name="Figure 1-0", title="", label="Rate"):
    values = np.arange(1.0, (len(names) or 4) + 1)
    x, y = (values, values - 1) if names and on == "y" else (values - 1, values)
    series = Series(mark, Pen("#aa0000"), np.array([x, y, values - 0.5, values + 0.5]), values, [], [])
    x_axis, y_axis = (Axis(label=label, format="count", names=bool(names) and on == axis) for axis in "xy")
    panel = Panel(title=title, x=x_axis, y=y_axis, layers=[])
    return Plot(panel, [series], [], (names, []) if on == "x" else ([], names), (3.3, 2.35), name, typeface)


def svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def pdf_text(drawing):
    with pdfplumber.open(BytesIO(save(figure(drawing), "pdf"))) as pdf:
        return pdf.pages[0].extract_text(), {char["fontname"] for char in pdf.pages[0].chars}


def widths_in(path):
    with TTFont(path) as font:
        return {
            chr(code): font["hmtx"][glyph][0] / font["head"].unitsPerEm for code, glyph in font.getBestCmap().items()
        }


def house_font():
    return Typeface("House font", 0.9, widths_in(SERIF), {400: "data:," + b64encode(SERIF.read_bytes()).decode()})


@pytest.mark.parametrize("mark", get_args(Mark))
def test_every_mark_is_drawn_in_its_colour(mark):
    assert b"#aa0000" in save(figure(plot(mark)), "svg")


def test_bars_reach_their_values_on_the_axes():
    [axes] = figure(plot("bars", ["a", "b", "c"])).axes
    corners = axes.patches[0].get_path().vertices.reshape(3, 5, 2)[:, :4]
    assert corners[:, :, 0].max(axis=1).tolist() == [1, 2, 3]
    assert corners[:, :, 1].mean(axis=1) == pytest.approx(axes.get_yticks())
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "b", "c"]


def test_text_is_as_wide_as_the_fonts_own_table_says():
    text = "Will it fit? 1,234%"
    for typeface, path in ((DEFAULT, FONT_FILES[400]), (house_font(), SERIF)):
        expected = 8 * typeface.scale * sum(map(widths_in(path).get, text))
        assert text_width(text, typeface) == pytest.approx(expected, abs=0.01)


def test_text_wraps_at_spaces_or_else_within_a_word():
    assert wrap("one two three", text_width("one two", DEFAULT), DEFAULT) == ["one two", "three"]
    lines = wrap("W" * 99, 50, DEFAULT, most_lines=3)
    assert len(lines) == 3 and all(text_width(line, DEFAULT) <= 50 for line in lines)


@pytest.mark.parametrize("on", ["x", "y"])
def test_long_labels_stay_inside_the_figure_and_differ(on):
    drawn = figure(plot("bars", LONG, on, label=LONG[0] * 2))
    texts = [text for text in drawn.findobj(Text) if text.get_visible() and text.get_text()]
    for text in texts:
        assert all(drawn.bbox.padded(0.5).contains(*corner) for corner in text.get_window_extent().corners()), text
    assert len({text.get_text() for text in texts if "…" in text.get_text()}) == len(LONG) + 2


def test_users_text_stays_text():
    drawing = plot("bars", AWKWARD)
    assert {"$10k-$20k", r"\$ <b>&", "bell tab end", "信用評価"} <= set(svg_texts(draw_here([drawing])[drawing.name]))
    assert "$10k-$20k" in pdf_text(drawing)[0]


def test_the_house_font_is_named_in_svg_and_embedded_in_pdf():
    drawing = plot(typeface=house_font())
    assert "font-size: 7.2px; font-family: 'House font', 'Source Sans Pro'" in draw_here([drawing])[drawing.name]
    assert all("DejaVuSerif" in name for name in pdf_text(drawing)[1])


@pytest.mark.parametrize("format", ["svg", "png", "pdf"])
def test_files_repeat_whatever_the_users_settings_and_the_time(format, monkeypatch):
    first = save(figure(plot()), format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    own = {"font.size": 30, "text.usetex": True, "savefig.bbox": "tight", "axes.grid": True, "svg.fonttype": "path"}
    with matplotlib.rc_context(own):
        drawn = figure(plot())
        save(drawn, "png")
        assert save(drawn, format) == first
        assert {key: matplotlib.rcParams[key] for key in own} == own


def test_ids_are_unique_on_a_page():
    ids = re.findall(r' id="([^"]*)"', "".join(draw_here([plot("points", name=name) for name in "ab"]).values()))
    assert ids and len(ids) == len(set(ids))


def test_a_whole_chart_has_its_titles_and_legend():
    plots = [plot(title=f"Panel {letter}", name=letter) for letter in "ABC"]
    drawn = figure(ChartLayout(plots, 2, False, [("_first", Pen("#aa0000")), ("$1 to $2", Pen("#0000aa"))], "chart"))
    assert {"Panel A", "Panel B", "Panel C", "_first", "$1 to $2"} <= set(svg_texts(page_svg(drawn)))
    boxes = [artist.get_window_extent() for artist in [*drawn.axes, *drawn.texts, *drawn.legends]]
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
    assert Image.open(BytesIO(save(drawn, "png"))).width == pytest.approx(6.6 * 300, abs=1)


def test_a_tree_fits_the_page_and_keeps_text_as_text():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(1500), "kind": random.choice(["a", "<b>&$"], 1500)})
    frame["y"] = random.random(1500) < 0.1 + 0.3 * frame.x + 0.4 * (frame.kind == "a")
    model = {"kind": "tree", "cp": 0, "prune": "none"}
    spec = {"data": {"target": "y"}, "split": {"kind": "none"}, "models": {"m": model}, "evaluations": {}}
    results = reportgen.build(spec, frame, cache=False)
    [diagram] = [block for section in results.sections for block in section.blocks if isinstance(block, TreeDiagram)]
    tree = lay_out_tree(diagram, results, "tree")
    drawn = figure(tree)
    boxes = [patch.get_window_extent() for patch in drawn.axes[0].patches]
    depth, deepest = map(int, re.search(r"cut at depth (\d+) of (\d+)", tree.legend).groups())
    depths = [row["depth"] for row in results.table_map[diagram.table].rows]
    assert (len(boxes), deepest) == (sum(each <= depth for each in depths), max(depths))
    assert all(box.x0 >= 0 and box.x1 <= WIDTH for box in boxes)
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
    assert {"1,500 cases", "kind is <b>&$?"} <= set(svg_texts(page_svg(drawn)))


def test_a_plot_is_the_same_whichever_was_drawn_before_it(demo_results):
    of_the_demo = [drawings[0] for drawings in compose(demo_results).drawings.by_figure()][:4]
    others = [plot("bars", LONG, on="x"), plot("points", AWKWARD), plot("line", typeface=house_font())]
    tiles = replace(others[1], series=[replace(others[1].series[0], mark="tiles", colours=["#ffffff"] * 5)])
    plots = [replace(each, name=str(index)) for index, each in enumerate([*others, tiles, *of_the_demo])]
    on_new_figures = {each.name: page_svg(figure(each)) for each in plots}
    assert draw_here(plots) == draw_here(plots[::-1]) == on_new_figures


@pytest.fixture
def processes(monkeypatch):
    """Make a second process seem worth starting, and list those that start."""
    started, start = [], subprocess.Popen
    monkeypatch.setattr(background, "_saves_time", lambda jobs: True)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *args, **kwargs: started.append(start(*args, **kwargs)) or started[-1]
    )
    return started


def test_the_background_process_draws_the_same_bytes(processes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    Path("matplotlibrc").write_text("font.size: 30\naxes.grid: True\n")
    Path("numpy.py").write_text("raise SystemExit\n")
    plots = [plot("bars", AWKWARD), plot("line", name="other")]
    monkeypatch.delitem(sys.modules, "matplotlib.figure")  # or this process would draw them sooner
    with background.background_process(None, ["html"]):
        answer = draw([plots])
        assert processes[0].poll() is None, "the process answered"
    assert answer == {each.name: page_svg(figure(each)) for each in plots}


@pytest.mark.parametrize("program", ["raise SystemExit(1)", "print('noise')", "import time; time.sleep(60)"])
def test_a_process_that_fails_or_hangs_costs_no_chart(program, processes, monkeypatch):
    monkeypatch.setattr(second_process, "ARGUMENTS", ("-c", program))
    monkeypatch.setattr(second_process, "SECONDS_TO_ANSWER", 0)
    large = plot(typeface=house_font())  # more than a pipe holds
    with background.background_process(None, ["html"]):
        svgs = second_process.submit(partial(draw_here, [large])).result()
    assert svgs == draw([[large]])
    assert processes[0].returncode is not None


def test_the_process_ends_with_a_build_that_fails_or_is_killed(processes):
    with pytest.raises(KeyError), background.background_process(None, ["html"]):
        raise KeyError
    assert processes[0].returncode is not None
    with background.background_process(None, ["html"]):
        processes[1].stdin.close()  # as the system does when it kills a build
        assert processes[1].wait(30) is not None


def test_charts_are_sent_as_their_sections_end_and_not_again(processes, tmp_path, monkeypatch):
    early, late = [], []
    monkeypatch.setattr(second_process, "ARGUMENTS", ("-c", ""))
    monkeypatch.setattr(second_process, "start_early", lambda call: early.append(request_for(call)))
    monkeypatch.setattr(
        second_process, "submit", lambda call: late.append(request_for(call)) or second_process.Pending(call, None)
    )
    document = spec(None, {"m": {"kind": "tree", "features": ["x"]}}, evaluations={"roc": {}, "calibration": {}})
    reportgen.build(document, cases(), tmp_path / "pack", formats=["html"])
    assert len(late) > 3
    assert sorted(early) == sorted(late)


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs two cores")
@pytest.mark.parametrize(("formats", "imported"), [(["html"], "[]"), (["html", "pdf"], "['matplotlib']")])
def test_a_script_without_a_main_guard_runs_once_and_shares_the_work(formats, imported, tmp_path):
    if "pdf" in formats and not WEASYPRINT.loads():
        pytest.skip("needs the Pango library")
    pd.DataFrame({"y": [0, 0, 1, 0, 1] * 40, "p": np.linspace(0.1, 0.9, 200)}).to_csv(
        tmp_path / "data.csv", index=False
    )
    spec = {"data": {"target": "y"}, "models": {"m": {"kind": "score", "column": "p"}}, "evaluations": {"roc": {}}}
    (tmp_path / "script.py").write_text(
        "import sys, reportgen\n"
        f"reportgen.build({spec}, 'data.csv', 'pack', formats={formats}, cache=False)\n"
        "print([name for name in ('matplotlib', 'weasyprint') if name in sys.modules])\n",
        encoding="utf-8",
    )
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    output = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=environment, text=True)
    assert output.strip() == imported
    assert list(temporary.iterdir()) == []
    pack = tmp_path / "pack"
    written = {path.name: path.read_bytes() for path in pack.glob("report.*")}
    assert b"false positive rate" in written["report.html"]
    reportgen.render_pack(pack, formats)  # in this process alone
    assert written == {name: (pack / name).read_bytes() for name in written}
