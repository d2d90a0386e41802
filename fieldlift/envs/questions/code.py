"""Recognise code, and compare it without regard to its layout. It is never run."""

import ast
import re
import warnings

SQL = re.compile(
    r"(?:SELECT|WITH|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP) "
    r"|(?i:select)\s[^.!?]*(?:\.\w[^.!?]*)*\sfrom\s+\w+(?:;|\s+(?i:where|join|group by|order by|limit)\b)"
    r"|select\s.*\sfrom\s",
    re.DOTALL,
)
OPENS_CODE = re.compile(
    rf"{SQL.pattern}|(?:async )?(?:def|function|fn|func) \w+ ?[(<]|class \w+ ?[:({{]"
    r"|import [\w.]+(?:$|[,;\n]| as )|from [\w.]+ import |#include ?[<\"]|#!/"
    r"|(?:const|let|var) \w+ =|(?:public|private|static) [\w<>\[\] ]+[({]",
    re.DOTALL,
)
# A call or an index, an operator, a tag, a command's option, or a line that opens a block.
SIGN_OF_CODE = re.compile(
    r"[a-z_]\w[(\[]|\w\[[-:\d]|[=!]=|&&|\|\||::|[\d)] ?[+*] ?[\d(]|\d\) ?[-/]|\d ?[-/] ?\(\d"
    r"|</\w|\w --?[a-z]|[;{]$|:\n[ \t]",
    re.MULTILINE,
)
TOKEN = re.compile(r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\"|\w+|\S")


def is_code(text: str) -> bool:
    return bool(OPENS_CODE.match(text) or SIGN_OF_CODE.search(text))


def same_code(answer: str, gold: str) -> bool:
    if SQL.match(gold):
        return _sql_tokens(answer) == _sql_tokens(gold)
    if "\n" in gold and (tree := _python_tree(gold)):  # Its indents have a meaning.
        return _python_tree(answer) == tree
    return TOKEN.findall(answer) == TOKEN.findall(gold)


def _sql_tokens(query: str) -> list[str]:
    """Case matters only inside quotes."""
    return [token if token[0] in "'\"" else token.casefold() for token in TOKEN.findall(query.rstrip("; \n"))]


def _python_tree(source: str) -> str | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.dump(ast.parse(source.strip()))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
