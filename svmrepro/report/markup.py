"""A table of text, and how it is written for the terminal, Markdown and LaTeX. Whatever it holds stays text."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field

from tabulate import tabulate


class Bold(str):
    pass


@dataclass
class Block:
    title: str
    header: list[str]
    rows: list[list[str]]

    @property
    def alignment(self) -> list[str]:
        """Columns of figures are set right, and columns of words left."""
        numeric = [any(re.match(r"[-+−<\[]?\d", cell) for cell in column) for column in zip(*self.rows, strict=True)]
        return ["right" if is_numeric and place else "left" for place, is_numeric in enumerate(numeric)]


@dataclass
class Document:
    title: str
    blocks: list[Block]
    notes: list[str] = field(default_factory=list)
    warning: str = ""


def _plain(text: str) -> str:
    """One line, without control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def _tabulated(block: Block, write: Callable[[str], str], style: str) -> str:
    rows, header = [[write(cell) for cell in row] for row in block.rows], [write(cell) for cell in block.header]
    return tabulate(rows, header, style, disable_numparse=True, colalign=block.alignment)


def terminal(document: Document) -> str:
    def write(text: str) -> str:
        return "* " * isinstance(text, Bold) + _plain(text)

    blocks = [f"{_plain(block.title)}\n{_tabulated(block, write, 'simple')}".strip("\n") for block in document.blocks]
    notes = [
        textwrap.fill(_plain(note).replace("Bold marks", "* marks"), 118, initial_indent="- ", subsequent_indent="  ")
        for note in document.notes
    ]
    return "\n\n".join(filter(None, [_plain(document.title), *blocks, "\n".join(notes), document.warning]))


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _plain(text))
    return f"**{escaped}**" if isinstance(text, Bold) else escaped


def markdown(document: Document) -> str:
    parts = [f"# {_markdown(document.title)}", document.warning and _markdown(Bold(document.warning))]
    for block in document.blocks:
        parts += [block.title and f"## {_markdown(block.title)}", _tabulated(block, _markdown, "pipe")]
    return "\n\n".join(filter(None, [*parts, "\n".join(f"- {_markdown(note)}" for note in document.notes)])) + "\n"


_MATHS = {
    "ν": r"\nu", "ε": r"\varepsilon", "γ": r"\gamma", "σ": r"\sigma", "δ": r"\delta", "α": r"\alpha", "β": r"\beta",
    "μ": r"\mu", "µ": r"\mu", "Δ": r"\Delta", "±": r"\pm", "−": "-", "×": r"\times", "≤": r"\le", "≥": r"\ge",
    "²": "^2", "₀": "_0", "₁": "_1", "₂": "_2", "<": "<", ">": ">", "|": "|", "‖": r"\|", "½": r"\frac12",
}  # fmt: skip
_LATEX = {
    **{symbol: f"${command}$" for symbol, command in _MATHS.items()},
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},  # after \\ these would be read as its options
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': "''", "–": "--",
}  # fmt: skip


def _latex(text: str) -> str:
    escaped = _plain(text).translate(str.maketrans(_LATEX)).replace("$\\varepsilon$\u0302", r"$\hat\varepsilon$")
    return rf"\textbf{{{escaped}}}" if isinstance(text, Bold) else escaped


def latex(document: Document) -> str:
    """A fragment for \\input. It needs the booktabs and graphicx packages."""
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        *(f"% {_plain(note)}" for note in [document.title, *document.notes]),
    ]
    lines += [rf"\par\noindent{_latex(Bold(document.warning))}\par"] if document.warning else []
    for block in document.blocks:
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [block.header, *block.rows])
        lines += [
            rf"\par\medskip\noindent {_latex(block.title)}\par\nopagebreak\smallskip\noindent",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(side[0] for side in block.alignment)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}}"),
        ]
    return "\n".join(lines) + "\n"


WRITERS = {"terminal": terminal, "markdown": markdown, "latex": latex}
