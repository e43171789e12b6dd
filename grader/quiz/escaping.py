"""Keep a scenario's words as words in each format."""

import html
import re
import unicodedata

from markupsafe import Markup, escape

_LATEX = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "-{}",
    "×": r"$\times$",
    "÷": r"$\div$",
    "−": "$-$",
    "±": r"$\pm$",
    "≈": r"$\approx$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "γ": r"$\gamma$",
    "μ": r"$\mu$",
}
# What pdflatex can set from UTF-8 with T1 fonts and no further package.
_SETTABLE = re.compile(r"[ -~¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț–—‘’“”„…€]")


def latex(text: str) -> str:
    """Return LaTeX that prints `text`. A sign that pdflatex lacks loses its accent or is named."""
    return "".join(_LATEX.get(sign) or _settable(sign) for sign in text)


def _settable(sign: str) -> str:
    if _SETTABLE.match(sign):
        return sign
    base = unicodedata.normalize("NFD", sign)[0]
    return base if base.isascii() and base.isalpha() else f"{{[}}U+{ord(sign):04X}{{]}}"


def without_gaps(text: str) -> Markup:
    """Return HTML in which neither Moodle's `{1:…}` nor Canvas's `[name]` can start a gap."""
    return Markup(re.sub(r"[{}\[\]]", _entity, escape(text)))


def cloze_feedback(text: str) -> str:
    """Return feedback for a Moodle gap, which has its entities decoded once before it is HTML."""
    return re.sub(r"[{}#~\\]", _entity, html.escape(html.escape(text, False), False))


def _entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"
