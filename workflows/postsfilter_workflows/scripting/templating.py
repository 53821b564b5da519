"""Markdown templates, compiled to Python for the sandbox. Jinja's own sandbox has no limits on time or memory."""

import ast
import re
from dataclasses import dataclass, field

from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.scripting.expressions import compile_expression, read_expression

# A tag that has a line to itself takes the line with it.
_OPENING = re.compile(r"\{\{|^[ \t]*\{%(?P<alone>(?:(?!%\}).)*)%\}[ \t]*\r?\n|\{%(?P<inline>.*?)%\}|\{%", re.MULTILINE)
_FOR = re.compile(r"for\s+(\w+(?:\s*,\s*\w+)*)\s+in\s+(.+)")


@dataclass
class Template:
    """`code` leaves a list of literal texts and one-value lists. Its nth line comes from `lines[n]`."""

    statements: list[str] = field(default_factory=lambda: ["_out = []"])
    lines: list[int] = field(default_factory=lambda: [1])
    trees: list[ast.AST] = field(default_factory=list)

    @property
    def code(self) -> str:
        return "\n".join([*self.statements, "_out"])


def compile_template(text: str) -> Template:
    template, position = Template(), 0
    open_blocks: list[str] = []

    def emit(statement: str) -> None:
        template.statements.append("    " * len(open_blocks) + statement)
        template.lines.append(line)

    def code_of(source: str) -> str:
        expression = compile_expression(source)
        template.trees.append(expression.tree)
        return expression.code

    def read_tag(tag: str) -> None:
        word, _, rest = tag.partition(" ")
        needs = {"endfor": ["for"], "endif": ["if", "else"], "elif": ["if"], "else": ["if"]}.get(word)
        if needs and (not open_blocks or open_blocks.pop() not in needs):
            raise NodeError(f"{word} has no {needs[0]} before it.")
        if loop := _FOR.fullmatch(tag):
            emit(f"for {loop[1]} in {code_of(loop[2])}:")
        elif word in ("if", "elif", "else"):
            emit("else:" if word == "else" else f"{word} {code_of(rest)}:")
        elif not needs:
            raise NodeError("A tag is one of for … in …, endfor, if, elif, else and endif.")
        if not word.startswith("end"):
            open_blocks.append("if" if word == "elif" else word)
            emit("pass")

    line = 1
    try:
        while opening := _OPENING.search(text, position):
            emit(f"_out.append({text[position : opening.start()]!r})")
            line = text.count("\n", 0, opening.start()) + 1
            if opening[0] == "{{":
                expression, position = read_expression(text, opening.start())
                emit(f"_out.append([{code_of(expression.source)}])")
            else:
                read_tag((opening["alone"] or opening["inline"] or "").strip())
                position = opening.end()
        if open_blocks:
            raise NodeError(f"An {'endfor' if open_blocks[-1] == 'for' else 'endif'} is missing.")
    except NodeError as error:
        raise NodeError(f"Line {line}: {error}") from None
    emit(f"_out.append({text[position:]!r})")
    return template
