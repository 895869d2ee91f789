"""A chart's table as LaTeX for pdflatex, as the page shows it, with every name kept as text."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

import pandas as pd

from dashboard import words
from dashboard.downloads import Source
from dashboard.figures.base import REGIME, Chart, as_shown, better_side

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
_MOST_ROWS = 40  # that fit on a page
_LONGEST_TEXT = 1400  # characters; LaTeX stops at a caption of about 3,500
_WRAPPED = 40  # characters; a column with a longer cell is set as paragraphs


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
    sides = _sides(columns)
    lines = sum(1 + max(map(len, texts)) // _WRAPPED for texts in zip(*columns, strict=True))
    if lines > _MOST_ROWS:
        parts = [
            r"% Needs \usepackage{array,booktabs,longtable}",
            r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}",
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


def _sides(columns: Sequence[Sequence[str]]) -> str:
    wrapped = [max(map(len, column), default=0) > _WRAPPED for column in columns]
    sides = []
    for column, wraps in zip(columns, wrapped, strict=True):
        figures = sum(bool(_FIGURE.fullmatch(text)) for text in column)
        if wraps:
            width = (0.4 if sum(wrapped) == 1 else 0.6) / sum(wrapped)
            sides.append(rf">{{\raggedright\arraybackslash}}p{{{width:.2f}\linewidth}}")
        else:
            sides.append("r" if 3 * figures >= len(column) else "l")
    return "".join(sides) or "l"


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
