"""A chart's table as LaTeX for pdflatex, as the page shows it, with every name kept as text."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from dashboard import words
from dashboard.downloads import Source
from dashboard.figures.base import REGIME, Chart
from dashboard.figures.printed import as_shown, better_side

_SPECIAL = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},  # as arguments of \\, or in ligatures
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "→": r"$\to$",
    "−": "$-$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≈": r"$\approx$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "µ": r"$\mu$",
    "✓": r"$\surd$",
    **dict.fromkeys("✗✕", r"$\times$"),
    **{sign: sign for sign in "–—…‘’“”ßæÆøØœŒłŁ"},
}
# The accented letters that LaTeX's default font encoding can set.
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_FIGURE = re.compile(r"[<>]?([-+−]?\d[\d,]*(?:\.\d+)?)(?:%| points?| pts?| pp)?(?: ± .*)?")
_PAGE_LINES = 42  # of an article at 10 points
_PAGE_WIDTH = 70  # characters
_PARAGRAPH = 28  # characters across a wrapped column, whose width is 14 em
_LONGEST_TEXT = 1400  # characters; LaTeX stops at a caption of about 3,500
_WRAPPED = 32  # characters; a column with a longer cell is set as paragraphs


def to_latex(chart: Chart, source: Source) -> str:
    """A booktabs table with a caption. A long one runs over pages, and a wide one is shrunk."""
    shown = as_shown(chart)
    columns = [list(column) for _, column in shown.items()]
    best = _best_cells(chart, shown, source.unranked)
    body = [
        _row([_cell(text, (row, place) in best) for place, text in enumerate(texts)])
        for row, texts in enumerate(zip(*columns, strict=True))
    ]
    head = [r"\toprule", _row([escape(name) for name in shown.columns]), r"\midrule"]
    sentences = [f"{chart.title.rstrip('.')}{'' if chart.title.endswith('?') else '.'}"]
    sentences += [textwrap.shorten(part, _LONGEST_TEXT) for part in (chart.caption, source.about)]
    if best:
        sentences.append(_bold_note(chart, [n for n in source.unranked if n in set(shown[REGIME])]))
    text = escape(" ".join(filter(None, sentences)))
    caption = rf"\caption[{{{escape(chart.title)}}}]{{{text}}}"
    sides = "".join(map(_side, columns)) or "l"
    width, lines = _extent(shown)
    scale = min(1.0, _PAGE_WIDTH / width)
    if lines * scale + len(text) / _PAGE_WIDTH > _PAGE_LINES:
        points = 10 if scale == 1 else max(5, int(8.5 * scale))  # small type is wider
        parts = [
            r"% Needs \usepackage{array,booktabs,longtable}",
            "% Its columns line up on the second run of LaTeX.",
            rf"\begingroup\fontsize{{{points}}}{{{points + 2}}}\selectfont",
            r"\setlength{\tabcolsep}{0.4em}",
            rf"\begin{{longtable}}{{{sides}}}",
            rf"{caption} \\",
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            *body,
            r"\bottomrule",
            r"\end{longtable}",
            r"\endgroup",
        ]
    else:
        parts = [
            r"% Needs \usepackage{array,booktabs,graphicx}",
            r"\begin{table}[htbp]",
            r"\centering",
            caption,
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{sides}}}",
            *head,
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([*parts, ""])


def escape(text: object) -> str:
    """Text that LaTeX prints as it is. A sign that pdflatex lacks is printed as its code point."""
    signs = unicodedata.normalize("NFC", re.sub(r"\s", " ", str(text)))
    return re.sub(r"-(?=-)", "-{}", "".join(map(_sign, signs)))


def _sign(sign: str) -> str:
    if sign in _SPECIAL:
        return _SPECIAL[sign]
    if " " <= sign <= "~":
        return sign
    parts = unicodedata.normalize("NFD", sign)
    if _ACCENTED.fullmatch(parts) and ord(sign) < 0x17F:
        return sign
    return f"{{[}}U+{ord(sign):04X}{{]}}"


def _cell(text: str, is_best: bool) -> str:
    written = escape(text.replace("-", "−") if _FIGURE.fullmatch(text) else text)
    return rf"\textbf{{\boldmath {written}}}" if is_best else written


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _mean(text: str) -> float:
    """The figure that a cell shows, or NaN."""
    found = _FIGURE.fullmatch(text)
    return float(found[1].replace(",", "").replace("−", "-") if found else "nan")


def _wraps(column: Iterable[str]) -> bool:
    return any(len(text) > _WRAPPED for text in column)


def _side(column: Sequence[str]) -> str:
    if _wraps(column):
        return r">{\raggedright\arraybackslash}p{14em}"
    figures = sum(bool(_FIGURE.fullmatch(text)) for text in column)
    return "r" if 3 * figures >= len(column) else "l"


def _extent(shown: pd.DataFrame) -> tuple[int, int]:
    """About how many characters wide the table is, and how many lines long."""
    width = sum(
        2 + (_PARAGRAPH if _wraps(column) else max(map(len, [str(name), *column])))
        for name, column in shown.items()
    )
    lines = sum(
        1 + max(map(len, row)) // _PARAGRAPH if _wraps(row) else 1 for row in shown.to_numpy()
    )
    return max(width, 1), lines


def _best_cells(chart: Chart, shown: pd.DataFrame, unranked: Sequence[str]) -> set[tuple[int, int]]:
    """Rows and columns of the best means among regimes. Means that print alike are tied."""
    if REGIME not in shown:
        return set()
    ranked = shown[~shown[REGIME].isin(unranked)]
    groups = [rows for _, rows in ranked.groupby(list(chart.within))] if chart.within else [ranked]
    best = set()
    for rows in groups:
        if not rows[REGIME].is_unique:
            continue
        for place, (name, column) in enumerate(rows.items()):
            if name in (REGIME, *chart.within):
                continue
            merit = better_side(chart, str(name)) * column.map(_mean).astype(float)
            if merit.nunique() > 1:
                best |= {(row, place) for row in merit.index[merit == merit.max()]}
    return best


def _bold_note(chart: Chart, unranked: Sequence[str]) -> str:
    note = "Bold marks the best mean in a column"
    if chart.within:
        note += f" among rows with the same {words.listed(f'“{name}”' for name in chart.within)}"
    if unranked:
        note += f", leaving out {words.listed(unranked)} (not ranked)"
    return f"{note}; it is no test of significance."
