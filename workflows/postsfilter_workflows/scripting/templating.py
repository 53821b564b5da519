"""Markdown templates, compiled to Python for the sandbox. Jinja's own sandbox has no limits on time or memory."""

import ast
import re
from dataclasses import dataclass

from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.scripting.expressions import compile_expression, read_expression

# A tag that is alone on its line is removed with the whole line.
_OPENING = re.compile(r"\{\{|^[ \t]*\{%(?P<alone>(?:(?!%\}).)*)%\}[ \t]*\r?\n|\{%(?P<inline>.*?)%\}|\{%", re.MULTILINE)
_FOR = re.compile(r"for\s+(\w+(?:\s*,\s*\w+)*)\s+in\s+(.+)")


@dataclass
class Template:
    # Evaluates to a list of the template's literal strings and its values, each value wrapped in a list.
    code: str
    # For each line of the code, the line of the template that it came from.
    lines: list[int]
    trees: list[ast.AST]


def compile_template(text: str) -> Template:
    statements, lines = ["_out = []"], [1]
    trees: list[ast.AST] = []
    open_blocks: list[str] = []

    def emit(statement: str) -> None:
        statements.append("    " * len(open_blocks) + statement)
        lines.append(line)

    def compile_code(source: str) -> str:
        expression = compile_expression(source)
        trees.append(expression.tree)
        return expression.code

    def read_tag(tag: str) -> None:
        keyword, _, rest = tag.partition(" ")
        openers = {"endfor": ["for"], "endif": ["if", "else"], "elif": ["if"], "else": ["if"]}.get(keyword)
        if openers and (not open_blocks or open_blocks.pop() not in openers):
            raise NodeError(f"{keyword} has no {openers[0]} before it.")
        if loop := _FOR.fullmatch(tag):
            emit(f"for {loop[1]} in {compile_code(loop[2])}:")
        elif keyword in ("if", "elif", "else"):
            emit("else:" if keyword == "else" else f"{keyword} {compile_code(rest)}:")
        elif not openers:
            raise NodeError("A tag is one of for … in …, endfor, if, elif, else and endif.")
        if not keyword.startswith("end"):
            open_blocks.append("if" if keyword == "elif" else keyword)
            emit("pass")

    line = 1
    position = 0
    try:
        while opening := _OPENING.search(text, position):
            emit(f"_out.append({text[position : opening.start()]!r})")
            line = text.count("\n", 0, opening.start()) + 1
            if opening[0] == "{{":
                expression, position = read_expression(text, opening.start())
                emit(f"_out.append([{compile_code(expression.source)}])")
            else:
                read_tag((opening["alone"] or opening["inline"] or "").strip())
                position = opening.end()
        if open_blocks:
            raise NodeError(f"An {'endfor' if open_blocks[-1] == 'for' else 'endif'} is missing.")
    except NodeError as error:
        raise NodeError(f"Line {line}: {error}") from None
    emit(f"_out.append({text[position:]!r})")
    return Template("\n".join([*statements, "_out"]), lines, trees)
