"""Parsing text into a `Query`. The grammar is in grammar.lark."""

import re
from functools import cache
from typing import cast

import regex
from lark import Lark, Token, Tree, UnexpectedToken

from postsfilter.language import limits, tree
from postsfilter.language.names import UNSTORABLE_CHARACTERS
from postsfilter.language.problems import BadValue, InvalidFilter, Problem, quote
from postsfilter.language.punctuation import CLOSING_QUOTES, CORNER_BRACKETS, normalise_punctuation
from postsfilter.language.query import Query
from postsfilter.language.tree import Node, Origin, Term, Value

Branch = Tree[Token]

OPERATORS = ("AND", "OR", "NOT")
OPENINGS = ("OPEN", "SUBQUERY_OPEN")
_SEARCHABLE = regex.compile(r"[\p{L}\p{N}\p{Extended_Pictographic}\p{Regional_Indicator}]")


@cache
def grammar() -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr")


def parse(text: str) -> Query:
    """Parse a query. This never raises: errors are in the result's `problems`."""
    try:
        return _QueryBuilder(text).build()
    except InvalidFilter as error:
        return Query(problems=tuple(error.errors))


def span(token: Token) -> tuple[int, int]:
    """Return a token's start and end, without the leading white space that a value's token may include."""
    end = cast(int, token.end_pos)
    return end - len(token.lstrip()), end


def split_quoted(text: str) -> tuple[str, str | None]:
    """Return the unescaped text inside the quotes, and the text after them, which is None for an unclosed quote."""
    closing = CLOSING_QUOTES[text[0]]
    inside = cast(re.Match[str], re.match(rf"(?:[^{closing}\\]|\\.)*", text[1:], re.DOTALL))[0]
    rest = text[1 + len(inside) :]
    unescaped = re.sub(r"\\(.)", r"\1", inside, flags=re.DOTALL)
    return unescaped, rest[1:] if rest.startswith(closing) else None


def split_values(text: str) -> list[str]:
    """Split a form field into values. Commas separate them as in a query, and nothing else is syntax."""
    url = grammar().get_terminal("URL_VALUE").pattern.to_regexp()
    # The grammar recognises a URL only after a comma or a colon.
    text = f",{text}"
    matches = re.finditer(rf"(?:{url}|[^,])+", normalise_punctuation(text))
    return [value for match in matches if (value := text[match.start() : match.end()].strip())]


def _branches(branch: Branch) -> list[Branch]:
    return [child for child in branch.children if isinstance(child, Tree)]


class _QueryBuilder:
    """Builds a Query from Lark's tree. A bad term is recorded as a problem and skipped; a syntax error raises."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.directives: list[Term] = []
        self.problems: list[Problem] = []
        self.term_count = 0

    def build(self) -> Query:
        if len(self.text) > limits.MAX_CHARACTERS:
            raise self._syntax_error(limits.TOO_LONG, limits.MAX_CHARACTERS, limits.MAX_CHARACTERS + 1)
        if match := UNSTORABLE_CHARACTERS.search(self.text):
            character = "a NUL character" if match[0] == "\0" else "half of a surrogate pair"
            raise self._syntax_error(f"A query cannot hold {character}.", *match.span())
        branches = _branches(self._parse_syntax())
        root = self._disjunction(branches[0], 0) if branches else tree.EVERYTHING
        return Query(root, tuple(self.directives), tuple(self.problems))

    def _parse_syntax(self) -> Branch:
        parser = grammar().parse_interactive(normalise_punctuation(self.text))
        unclosed: list[Token] = []
        previous = None
        try:
            for token in parser.iter_parse():
                self._check_token(token, previous, unclosed)
                previous = token
            if previous and previous.type in OPERATORS:
                raise self._syntax_error(f"{previous.upper()} needs a term after it.", *span(previous))
            if unclosed:
                raise self._syntax_error("This parenthesis is never closed.", *span(unclosed[-1]))
            return cast(Branch, parser.feed_token(Token("$END", "")))
        except UnexpectedToken as error:
            raise self._unexpected_token(error.token, previous, unclosed) from None

    def _check_token(self, token: Token, previous: Token | None, unclosed: list[Token]) -> None:
        """Catch errors while lexing, so that a query that nests too deep is refused before anything recurses."""
        if token.type in OPENINGS:
            unclosed.append(token)
            if len(unclosed) > limits.MAX_DEPTH:
                raise self._syntax_error(limits.TOO_DEEP, *span(token))
        elif token.type == "CLOSE":
            if not unclosed or (previous and previous.type in OPERATORS):
                raise self._unexpected_token(token, previous, unclosed)
            if previous is unclosed.pop():
                raise self._syntax_error("These parentheses are empty.", span(previous)[0], span(token)[1])
        elif token.type == "WORD" and token.upper() in OPERATORS:
            raise self._unexpected_token(token, previous, unclosed)
        elif token.type in ("QUOTED_VALUE", "PHRASE") and split_quoted(token.lstrip().lstrip("=-"))[1] is None:
            raise self._syntax_error("This quote is never closed.", *span(token))
        if token.type in ("KEY", "WORD", "PHRASE"):
            self.term_count += 1
            if self.term_count > limits.MAX_TERMS:
                raise self._syntax_error(limits.TOO_MANY_TERMS, *span(token))

    def _unexpected_token(self, token: Token, previous: Token | None, unclosed: list[Token]) -> InvalidFilter:
        if previous and previous.type in OPERATORS:
            return self._syntax_error(f"{previous.upper()} needs a term after it.", *span(previous))
        if token.type == "CLOSE" and not unclosed:
            return self._syntax_error("This parenthesis closes nothing.", *span(token))
        return self._syntax_error(f"{token.upper()} needs a term before it.", *span(token))

    def _disjunction(self, branch: Branch, depth: int) -> Node:
        groups = _branches(branch)
        nodes = []
        for group in groups:
            parts = _branches(group)
            directives_before = len(self.directives)
            nodes.append(tree.conjoin([self._negation(part, depth) for part in parts]))
            directives = self.directives[directives_before:]
            if len(groups) > 1 and len(directives) == len(parts):
                del self.directives[directives_before:]
                for directive in directives:
                    message = f"{directive.key}: applies to the whole query, and cannot be a side of OR."
                    self._add_problem(message, cast(Origin, directive.origin))
        return tree.disjoin(nodes)

    def _negation(self, branch: Branch, depth: int) -> Node:
        *nots, operand = branch.children
        if isinstance(operand, Token):
            self._report_bare_word(operand)
            return tree.EVERYTHING
        if operand.data == "term":
            node = self._term(operand, depth, under_not=bool(nots))
        else:
            node = self._disjunction(_branches(operand)[0], depth + 1)
            node = tree.negate(node) if operand.children[0] == "-(" else node
        return tree.negate(node) if len(nots) % 2 else node

    def _term(self, branch: Branch, depth: int, under_not: bool) -> Node:
        subquery = next(iter(_branches(branch)), None)
        tokens = cast(list[Token], branch.children if subquery is None else [branch.children[0], subquery.children[-1]])
        origin = self._origin(span(tokens[0])[0], span(tokens[-1])[1], depth)
        key_text = tokens[0].lstrip("-=")
        prefix = tokens[0].removesuffix(key_text)
        key, excluded = tree.read_key(key_text[:-1])
        negated = excluded != ("-" in prefix)
        try:
            if subquery is None:
                node = Term(key, _parse_values(tokens, self.text, all_exact="=" in prefix), origin)
            elif "=" in prefix or key in tree.DIRECTIVES:
                raise BadValue(f"{prefix.strip('-')}{key}: cannot take a query in parentheses.")
            else:
                node = tree.with_subquery(key, self._disjunction(_branches(subquery)[0], depth + 1), origin)
        except BadValue as error:
            self._add_problem(str(error), origin)
            return tree.EVERYTHING
        if key not in tree.DIRECTIVES:
            return tree.negate(node) if negated else node
        if negated or under_not or depth:
            misuse = "stand in parentheses" if depth else "be negated"
            self._add_problem(f"{key}: applies to the whole query, and cannot {misuse}.", origin)
        else:
            self.directives.append(node)
        return tree.EVERYTHING

    def _report_bare_word(self, token: Token) -> None:
        word = token.removeprefix("-")
        searchable = _SEARCHABLE.search(word) and (":" not in word or word[0] in CLOSING_QUOTES)
        prefix = "-" if token.startswith("-") else ""
        suggestion = f"{prefix}keywords:{word.strip(',')}" if searchable else None
        message = f"{quote(word or token)} is not a filter. A term is written key:value."
        self._add_problem(message, self._origin(*span(token)), suggestion)

    def _origin(self, start: int, end: int, depth: int = 0) -> Origin:
        return Origin(self.text[start:end], start, end, depth)

    def _add_problem(self, message: str, origin: Origin, suggestion: str | None = None) -> None:
        self.problems.append(Problem(message, origin.fragment, origin.start, origin.end, suggestion))

    def _syntax_error(self, message: str, start: int, end: int) -> InvalidFilter:
        fragment = re.sub("[\ud800-\udfff]", "\ufffd", self.text[start:end])
        return InvalidFilter([Problem(message, fragment, start, end)])


def _parse_values(tokens: list[Token], query: str, all_exact: bool) -> tuple[Value, ...]:
    key, *rest = tokens
    value_tokens = [token for token in rest if token.type != "COMMA"]
    if not value_tokens:
        raise BadValue(f"{key} needs a value.")
    if len(rest) != 2 * len(value_tokens) - 1:
        raise BadValue(f"In {key}, a comma needs a value on each side.")
    values: list[Value] = []
    for token in value_tokens:
        text = token.lstrip().removeprefix("=")
        exact = all_exact or text != token.lstrip()
        quoted = ""
        if token.type == "QUOTED_VALUE":
            # Inside quotes, punctuation stays as it was typed.
            end = span(token)[1]
            quoted = query[end - len(text) : end]
            text, trailing = split_quoted(quoted)
            if trailing:
                raise BadValue(f"{quote(trailing)} touches a closing quote. Put it inside, or after a space.")
        if not text.strip():
            raise BadValue(f"{key} needs a value.")
        separator = query[cast(int, token.start_pos) - 1] if values else ","
        bracketed = quoted if quoted[:1] in CORNER_BRACKETS else ""
        values.append(Value(text, exact, wide_comma="" if separator == "," else separator, bracketed=bracketed))
    return tuple(values)
