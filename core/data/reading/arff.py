"""Weka's ARFF: its declared attributes, and its rows rewritten as CSV.

SciPy's parser and liac-arff both refuse files that Weka reads, such as one with a comment after a
row, or with no space before an attribute's braces.
"""

import re

_QUOTED = r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
_ATTRIBUTE = re.compile(rf"^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{)?", re.I | re.M)
_NOT_CSV = re.compile(
    rf"(?<![^\s,])(?P<quoted>{_QUOTED})"
    r"|(?P<ignored>[ \t]*%.*|^[ \t]+|[ \t]+$|,[ \t]*\{[\d.]+\})"  # the last is a row's weight
    r"|[ \t]+,[ \t]*|,[ \t]+| *\t[ \t]*",
    re.M,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
DATA = re.compile(r"^[ \t]*@data[ \t]*(%.*)?$", re.I | re.M)


def attributes(declarations: str) -> tuple[list[str], frozenset[int]]:
    """The attributes' names, and the positions of the nominal ones."""
    found = _ATTRIBUTE.findall(declarations)
    nominal = frozenset(place for place, (_, brace) in enumerate(found) if brace)
    return [_unquoted(name) for name, _ in found], nominal


def as_csv(rows: str) -> str:
    if not any(mark in rows for mark in "'\"% \t{"):
        return rows
    return _NOT_CSV.sub(_csv_spelling, rows)


def _csv_spelling(found: re.Match[str]) -> str:
    if found["quoted"]:
        return '"' + _unquoted(found["quoted"]).replace('"', '""') + '"'
    return "" if found["ignored"] else ","


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
