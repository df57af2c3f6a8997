import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from itertools import combinations
from math import e
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import relsmart
import toys
from relsmart import figures
from relsmart.api.reporting import finding
from relsmart.figures import canvas, gallery
from relsmart.tables import summary
from relsmart.values.display import Table

NASTY = r"<script>a_b & $\frac{ 100% #1 | ^~ é 漢</script>"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    spec = {"problem": "minority", "beta": [0.1, 0.3], "n": [100, 1e20, 1e60, 1e100], "precision": 0.02}
    spec |= {"learners": ["majority", "oig"], "certifiers": "repeat"}
    relsmart.run(spec, folder, inline=True)
    return relsmart.run(spec | {"rounds": 1}, folder, inline=True)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_offline_page_with_its_figures_beside_it(results, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "copy")
    (folder / "figures").mkdir()
    (folder / "figures/blowup-9.png").touch()
    (folder / "figures/mine.png").touch()
    page = Page(relsmart.report(folder))
    assert re.search(r"the samples that oig needs grow as the power (2\.0|1\.99)", page.text)
    for words in ("Exponent against β", "Local slope", "Learning curves", "From run to run", "How to reproduce"):
        assert words in page.text
    assert "the certificate is above the level" in page.text
    assert all(link.startswith("data:image/svg+xml") for link in page.links)
    assert len(list((folder / "figures").iterdir())) == 3 * len(page.links) + 1
    assert int.from_bytes((folder / "figures/blowup-1.png").read_bytes()[16:20], "big") == 1020  # 3.4 inches at 300 dpi
    width = re.search(rb"MediaBox \[ 0 0 ([\d.]+)", (folder / "figures/blowup-1.pdf").read_bytes())[1]
    assert float(width) == pytest.approx(3.4 * 72)


def test_nothing_overlaps_or_leaves_the_figure_over_a_hundred_decades(results):
    for section in gallery.sections(results):
        with canvas.print_style():
            figure = canvas.new_figure()
            ax = section.plot(results, figure.add_subplot(), **section.panels[0])
            canvas.make_room(figure)
            figure.draw_without_rendering()
            texts = [ax.get_legend(), ax.xaxis.label, ax.yaxis.label]
            for axis in (ax.xaxis, ax.yaxis):
                lo, hi = axis.get_view_interval()
                texts += [tick.label1 for tick in axis.get_major_ticks() if lo <= tick.get_loc() <= hi]
            boxes = [text.get_window_extent() for text in texts]
        assert 7 <= len(boxes) <= 20, section.name
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)), section.name
        assert all(figure.bbox.padded(1).containsx(x) for box in boxes for x in box.intervalx), section.name


def test_a_plot_draws_the_chosen_rows_on_the_given_axes(results):
    ax = Figure().add_subplot()
    assert figures.plot_blowup(results, ax, beta=0.3, learner="oig") is ax
    rows = results.crossings.filter(beta=0.3, learner="oig", status="ok")
    assert list(ax.lines[0].get_ydata()) == rows["m_learned"].to_list()
    with pytest.raises(relsmart.InputError, match="no pair of crossings"):
        figures.plot_blowup(results, ax, beta=0.7)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_users_text_stays_text(tmp_path):
    marginal = {"kind": "zipf", "exponent": 1, "name": NASTY}
    spec = {"problem": "thresholds", "n": 4, "m": [0, 1, 2], "marginal": marginal, "learners": "majority"}
    results = relsmart.run(spec, tmp_path, inline=True)
    page = Page(relsmart.report(tmp_path))
    assert NASTY in page.text
    assert "script" not in page.tags
    assert "<script>" not in results._repr_html_() + results.markdown()
    assert r"\textless{}script\textgreater{}a\_b \& \$\textbackslash{}frac\{" in Table("", [NASTY], []).latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_tables_compile(results, tmp_path):
    toy = relsmart.run(toys.spec(certifiers=["flat", "linear"]), tmp_path / "toy", inline=True)
    tables = [*summary.tables(toy), *(summary.whole_table(results, name) for name in ("fits", "crossings", "errors"))]
    body = "\n\n".join(
        table.latex() for table in [*tables, Table(f"{NASTY}\n\\oops", ["a"], [[NASTY], ["[x]"]], [], [NASTY])]
    )
    (tmp_path / "a.tex").write_text(f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_a_search_that_never_crosses_leaves_the_curves_readable(tmp_path):
    found = relsmart.run(overrides={"beta": 0.1, "n": 1e10, "precision": 0.02}, out=tmp_path, inline=True)
    assert found.certificates["m"].max() == 1e300
    lo, hi = figures.plot_curves(found, Figure().subplots()).get_xlim()
    assert 0.1 < lo < 1 and found.crossings["m_learned"].max() < hi < 1e16
    ax = figures.plot_curves(found, Figure().subplots(), learner=["erm", "oig"])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "erm",
        "oig",
        "α·level + η = 0.322",
        "crossing",
    ]


def test_the_finding_gives_its_sizes_and_the_predicted_limit(results):
    assert re.search(r"over n = 1e20 to 1e100 .*theory predicts 2\)", finding(results))


def test_dropping_refinement_rounds_is_announced(results, tmp_path, caplog):
    folder = shutil.copytree(results.folder, tmp_path / "copy")
    relsmart.run(folder, inline=True, overrides={"rounds": 0})
    assert "rounds = 1 uses them" in caplog.text


def legend(ax):
    return [text.get_text().replace("\N{NO-BREAK SPACE}", " ") for text in ax.get_legend().get_texts()]


def test_the_guides_are_m_itself_and_the_ceiling(results):
    ax = figures.plot_blowup(results, Figure().subplots(), learner="oig", beta=0.3)
    lines = {line.get_label(): line.get_xydata().T for line in ax.lines}
    m, same = lines["m itself"]
    assert list(m) == list(same)
    m, ceiling = lines["Theorem 3.2: e·m²/η"]
    assert ceiling == pytest.approx(e * m**2 / 0.05)
    x, y = ax.lines[0].get_xydata().T
    assert (np.log(y) < np.interp(np.log(x), np.log(m), np.log(ceiling))).all()


@pytest.mark.parametrize("plot", [name for name in figures.__all__ if name not in ("plot_exponents", "plot_frontier")])
def test_two_results_on_one_set_of_axes_stay_apart(results, plot):
    ax, draw = Figure().subplots(), getattr(figures, plot)
    draw(replace(results, name="first"), ax, learner="oig", beta=0.1)
    draw(replace(results, name="second"), ax, learner="oig", beta=0.1)
    assert [label.partition(":")[0] for label in legend(ax)[:2]] == ["first", "second"]
    draw(results, ax, learner="oig", beta=0.3, color="red", label="mine")
    assert legend(ax)[2] == "mine"
    assert len(set(legend(ax))) == len(legend(ax))
    assert [handle.get_color() for handle in ax.get_legend().legend_handles[:3]] == [*canvas.COLOURS[:2], "red"]
    assert "β" not in ax.get_title("left")


def test_a_second_plot_widens_the_view(results):
    ax = figures.plot_blowup(results, Figure().subplots(), learner="majority", n=1e20)
    figures.plot_blowup(results, ax, learner="oig")
    assert ax.get_xlim()[1] > results.crossings["m_certified"].max()
    assert ax.get_ylim()[1] > results.crossings["m_learned"].max()


def test_results_pick_rows_by_any_column(results):
    picked = results.where(learner="oig", beta=[0.3], n=10**100)
    assert picked.fits.equals(results.fits.filter(learner="oig", beta=0.3))
    assert picked.crossings.equals(results.crossings.filter(learner="oig", beta=0.3, n=1e100))
    assert len(results.where(fitted=False).crossings) == (~results.crossings["fitted"]).sum()
    for bad, words in ({"lerner": "oig"}, "learner"), ({"beta": "x"}, "holds"), ({"learner": "erm"}, "no rows"):
        with pytest.raises(relsmart.InputError, match=words):
            results.where(**bad)


@pytest.fixture
def quick(tmp_path):
    spec = {"problem": "singletons", "n": 4, "m": [1, 2], "learners": "erm", "sampler": "exact"}
    return Path(relsmart.run(spec, tmp_path / "out", inline=True))


def test_a_report_deletes_nothing_through_a_link(quick, tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/blowup-1.pdf").write_text("another's")
    (quick / "figures").symlink_to(tmp_path / "paper")
    relsmart.report(quick)
    assert (tmp_path / "paper/blowup-1.pdf").read_text() == "another's"


def test_a_report_is_not_replaced_by_a_poorer_one(quick):
    relsmart.report(quick)
    shutil.rmtree(quick / "shards")
    before = {path: path.read_bytes() for path in quick.rglob("*.*")}
    with pytest.raises(relsmart.InputError, match="left as they were"):
        relsmart.report(quick)
    assert {path: path.read_bytes() for path in quick.rglob("*.*")} == before
