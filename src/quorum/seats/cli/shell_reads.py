"""Works out which files of the snapshot a shell command showed to the model."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

# These programs print the files that they are given. The letters are options that take a value.
_READERS = {
    **dict.fromkeys(("cat", "tac", "less", "more", "bat", "diff"), ""),
    **dict.fromkeys(("head", "tail"), "nc"),
    "sed": "ef",
    "awk": "Fvf",
    "nl": "bwsvni",
    "cut": "bcdf",
}
_SEARCHERS = {"rg": "egtABCm", "grep": "eABCm"}
_EVERY_LINE = ("", "^", ".", ".*")
# When a reader's output is piped into one of these, the model does not see the file.
_FILTERS = (*_SEARCHERS, "wc", "shasum", "sha256sum", "md5sum")
_PRINTS_NO_FILE = (
    *_FILTERS,
    *("ls", "find", "fd", "tree", "stat", "file", "du", "git", "sort", "uniq", "tr", "pwd", "cd"),
    *("echo", "printf", "true", "false", "test", "[", "set", "which", "basename", "dirname"),
    *("for", "done", "fi", "read", "}"),
)
_KEYWORDS = ("if", "then", "else", "elif", "while", "do", "{", "!")
_OPERATOR_CHARACTERS = "();<>|&\n"
_STDERR_REDIRECT = re.compile(r"(?<=\s)2>\s*(?:&1|/dev/null)")
_ERROR = re.compile(
    r"zsh:(?:\w+:)?\d+: |\S+: .*(no such file|denied|not permitted|not found|is a directory)",
    re.IGNORECASE,
)
_ABSENT = re.compile("no such file|no matches found", re.IGNORECASE)


@dataclass
class ShellReads:
    files: list[Path] = field(default_factory=list)
    is_partial: bool = False
    """The command may have shown more files, through a glob, a variable or a script."""


def has_content(printed: str) -> bool:
    """Say whether the output holds anything besides error messages."""
    return any(line.strip() and not _ERROR.match(line) for line in printed.splitlines())


def absent_paths(command: str, printed: str) -> list[str]:
    """Return the command's words that it did not find, if its output says nothing else."""
    lines = [line for line in printed.splitlines() if line.strip()]
    if not all(map(_ABSENT.search, lines)):
        return []
    words = set(re.findall(r"""'([^']*)'|"([^"]*)"|([^\s'";|&<>()]+)""", command))
    return [
        word
        for word in map("".join, words)
        if re.search(rf"""[\s'"\u2018]{re.escape(word)}(?:['"\u2019:]|$)""", printed, re.MULTILINE)
    ]


def files_shown(command: str, printed: str, snapshot: Path, *, failed: bool) -> ShellReads:
    """Return what the command read. Relative paths start in the snapshot, until a `cd`."""
    try:
        pipelines = list(_pipelines(command))
    except ValueError:
        return ShellReads(is_partial=True)
    reads, folder = ShellReads(), snapshot
    errors = [line for line in printed.splitlines() if _ERROR.match(line)]
    # This says whether the previous pipeline succeeded. It is None where we cannot tell.
    succeeded: bool | None = True
    for operator, stages in pipelines:
        if operator == "&&" and (succeeded is False or (succeeded is None and failed)):
            continue
        if operator == "||" and succeeded is not False:
            continue
        program, *arguments = stages[0]
        succeeded = True if program in ("cd", "echo", "printf", "pwd") else None
        if program == "cd" and arguments:
            folder /= arguments[-1]
        for words in _visible(stages):
            names = _operands(words)
            reads.is_partial |= names is None
            for name in names or ():
                path = Path(os.path.normpath(folder / name))
                if _is_refused(words[0], name, errors):
                    succeeded = False
                elif os.path.isfile(path):
                    reads.files.append(path)
                    succeeded = succeeded is not False
                elif not os.path.isabs(name) or re.search(r"[*?\[{$`]", name):
                    # codex does not report a command's folder, so this may be in a subfolder.
                    reads.is_partial = True
    return reads


def _pipelines(command: str) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield each pipeline's stages, with the operator that comes before it."""
    command = _STDERR_REDIRECT.sub("", command.replace("\\\n", " "))
    lexer = shlex.shlex(f"{command}\n", posix=True, punctuation_chars=_OPERATOR_CHARACTERS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    operator = ";"
    stages: list[list[str]] = [[]]
    for token in lexer:
        if token.strip() == "|":
            stages.append([])
        elif token and not token.strip("();&|\n"):
            if stages := [words for words in stages if words]:
                yield operator, stages
            operator, stages = token.strip("()\n"), [[]]
        elif stages[-1]:
            stages[-1].append(token)
        elif token not in _KEYWORDS:
            stages[-1].append(os.path.basename(token))


def _visible(stages: list[list[str]]) -> Iterator[list[str]]:
    """Yield the stages whose output reaches the model, last first."""
    for words in reversed(stages):
        if ">" in words or ">>" in words:
            return
        yield words
        if words[0] in _FILTERS and not _matches_every_line(words):
            return


def _operands(words: list[str]) -> list[str] | None:
    """Return the files that one program prints, or None if we cannot tell."""
    program = words[0]
    if program in _READERS:
        names = _positional(words, _READERS[program])
        has_script = program in ("sed", "awk") and not {"-e", "-f"}.intersection(words)
        return names[1:] if has_script else names
    if _matches_every_line(words):
        return _positional(words, _SEARCHERS[program])[1:]
    if program == "xargs" or {"-exec", "-execdir", "--exec"}.intersection(words):
        started = set(words[1:])
        return (
            [] if started.intersection(_PRINTS_NO_FILE) and started.isdisjoint(_READERS) else None
        )
    return [] if program in _PRINTS_NO_FILE or program.startswith("#") else None


def _matches_every_line(words: list[str]) -> bool:
    """Recognise `rg -n '' FILE`, which is a way to print a file with line numbers."""
    lists_or_counts = {"--files", "-l", "-c", "--count", "--files-with-matches"}.intersection(words)
    if words[0] not in _SEARCHERS or lists_or_counts or "-e" in words:
        return False
    return next(iter(_positional(words, _SEARCHERS[words[0]])), None) in _EVERY_LINE


def _positional(words: list[str], valued_options: str) -> list[str]:
    takes_value = {f"-{letter}" for letter in valued_options}
    return [
        word
        for before, word in pairwise(words)
        if before not in takes_value and word != "<" and not word.startswith("-")
    ]


def _is_refused(program: str, name: str, errors: Sequence[str]) -> bool:
    speaker = re.compile(rf"(?:\S*/)?(?:{re.escape(program)}|(?:ba|z)?sh):")
    mention = re.compile(rf"""[\s'"\u2018]{re.escape(name)}(?:[\s'"\u2019:]|$)""")
    return any(speaker.match(line) and mention.search(line) for line in errors)
