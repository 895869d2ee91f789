"""What leaves the dashboard for a paper: LaTeX, images, and the names of their files."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image

from core.metrics import Estimate
from core.studies.results.ranking import rank
from core.studies.store import open_study
from dashboard import words
from dashboard.downloads import Source, file_stem
from dashboard.figures import datasets, overview, performance
from dashboard.figures.base import Chart
from dashboard.figures.tables import with_margins
from dashboard.latex import to_latex
from tests.browsing import CHART, settle
from tests.conftest import missing
from tests.running import dashboard
from tests.visiting import visit

DEMO = "reference-demo-recommended"
KDD = "reference-nsl-kdd-recommended"
HOSTILE = r"[x] \input{x} 5% & $ #_~^ <a|b> -- Günther ą 攻撃 ✓" + "\n\n\x00"


def body(latex):
    rows = latex.split("\\midrule\n")[-1].split("\n\\bottomrule")[0].splitlines()
    return [row.removesuffix(r" \\").split(" & ") for row in rows]


def bold(text):
    return rf"\textbf{{\boldmath {text}}}"


def test_latex_joins_intervals_evens_decimals_and_bolds_the_best_ranked():
    rows = [
        {"Detector": name, "Macro-F1": f1, "False alarms": Estimate(alarms, 0.004), "Flows": flows}
        for name, f1, alarms, flows in [
            ("A", 0.5, 0.02, 12000),
            ("B", 0.61234, 0.1, 7),
            ("C", 0.61241, 0.3, 7),
            ("Silent", float("nan"), 0.0, 7),
        ]
    ]
    chart = Chart("Scores", "", with_margins(rows), formats={"False alarms": words.percent})
    latex = to_latex(chart, Source(unranked=("Silent",)))
    assert body(latex) == [
        ["A", "0.500", bold(r"2.0\% $\pm$ 0.4"), "12,000"],
        ["B", bold("0.612"), r"10.0\% $\pm$ 0.4", "7"],
        ["C", bold("0.612"), r"30.0\% $\pm$ 0.4", "7"],
        ["Silent", "–", r"0.0\% $\pm$ 0.4", "7"],
    ]
    assert "leaving out Silent" in latex


def test_regimes_are_compared_only_under_the_same_conditions():
    table = pd.DataFrame({"Detector": [*"ABAB"], "Epsilon": [0, 0, 0.05, 0.05], "F1": [9, 8, 1, 2]})
    assert body(to_latex(Chart("", "", table, within=("Epsilon",)), Source())) == [
        ["A", "0.00", bold(9)],
        ["B", "0.00", "8"],
        ["A", "0.05", "1"],
        ["B", "0.05", bold(2)],
    ]
    assert "textbf" not in to_latex(Chart("", "", table), Source())


def test_latex_has_the_figures_of_the_bars_and_says_where_they_are_from():
    study = open_study(KDD)
    chart = overview.attacked_chart(rank(study, 0.2))
    latex = to_latex(chart, Source.of_study(study))
    drawn = next(trace.text for trace in chart.figure.data if trace.type == "scatter")
    printed = [re.search(r"[\d.]+\\%", row[1])[0].replace("\\", "") for row in body(latex)]
    assert printed == [text.strip() for text in drawn]
    [caption] = [line for line in latex.splitlines() if line.startswith(r"\caption")]
    seeds = f"{study.manifest.seeds} seeds"
    for fact in (study.manifest.about.title, study.recipe.attacker.threat, "epsilon 0.2", seeds):
        assert fact in caption


def test_latex_keeps_names_as_text():
    table = pd.DataFrame({"a_b": [r"\input{x} 5% & $ 攻"], "n": [0.5]})
    latex = to_latex(Chart("", "", table), Source())
    assert r"a\_b & n \\" in latex
    assert r"\textbackslash{}input\{x\} 5\% \& \$ {[}U+653B{]} & 0.5 \\" in latex


def test_pdflatex_compiles_the_tables_within_the_margins(tmp_path):
    if not shutil.which("pdflatex"):
        missing("needs pdflatex, with booktabs")
    study = open_study(DEMO)
    letters = " ".join(map(chr, range(0x20, 0x180)))
    charts = [
        overview.ranking_table(rank(study, 0.1)),
        performance.class_chart(study, "f1", "worst", 0.1),
        datasets.features_table(study.schema),
        Chart(
            HOSTILE, "Long. " * 999, pd.DataFrame({HOSTILE: [HOSTILE, letters], "n": [-1.5, None]})
        ),
        Chart("Nothing", "", pd.DataFrame()),
    ]
    tables = "".join(to_latex(chart, Source.of_study(study)) for chart in charts)
    packages = "".join(sorted(set(re.findall(r"% Needs (.*)", tables))))
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}{tables}\end{{document}}", "utf-8"
    )
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=batchmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    log = (tmp_path / "paper.log").read_text("latin-1")
    assert done.returncode == 0, log[-1500:]
    assert not re.findall(r"Missing character.*|Overfull.*alignment.*|Float too large.*", log)


def test_file_names_differ_by_study_and_class():
    def stem(name, **choices):
        page = visit("explanations", open_study(name), **choices)
        return re.search(r'data-stem="(.*?)"', "".join(e.proto.body for e in page.get("html")))[1]

    stems = {stem(DEMO), stem(KDD, **{"class": "DoS"}), stem(KDD, **{"class": "Probe"})}
    assert len(stems) == 3


def test_file_names_are_safe_in_any_alphabet_and_at_any_length():
    assert file_stem('../"<a>', "攻撃", "epsilon 0.1.") == "a-攻撃-epsilon-0.1"
    first, second = (file_stem("攻" * 200, end) for end in "ab")
    assert first != second
    assert len(first.encode()) < 250


@pytest.mark.slow
def test_a_dark_page_saves_images_for_white_paper_offline(browser):
    page = browser.new_page(color_scheme="dark")
    foreign = []
    page.route(
        re.compile(r"^https?://(?!127\.0\.0\.1:)"),
        lambda route: (foreign.append(route.request.url), route.abort()),
    )
    saved = {}
    with dashboard() as (url, _):
        page.goto(f"{url}/explanations?study={DEMO}")
        page.locator(f"{CHART} .main-svg").first.wait_for(timeout=60_000)
        settle(page)
        for kind in ("SVG", "PNG"):
            with page.expect_download() as download:
                page.get_by_role("button", name=kind).first.click()
            assert re.fullmatch(rf"{DEMO}-.*\.{kind.lower()}", download.value.suggested_filename)
            saved[kind] = download.value.path()
    texts = ElementTree.parse(saved["SVG"]).findall(".//{*}text")
    inks = {re.search(r"fill: (rgb\(.*?\))", text.get("style"))[1] for text in texts}
    assert inks == {"rgb(27, 37, 48)"}
    assert Image.open(saved["PNG"]).convert("RGBA").getpixel((0, 0)) == (255, 255, 255, 255)
    assert not foreign
    page.close()
