"""Status lines, warnings and errors on standard error."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from typer.core import TyperOption

from chordwood.errors import ChordwoodWarning
from chordwood.utils.text import escape_control_characters

# Library spellings whose command-line equivalent has a different name.
_RENAMED_ARGUMENTS = frozendict(
    {
        "weight=None": "--unweighted",
        "connected=False": "--allow-disconnected",
        "log_partition()": "count --log",
        "log_partition": "count --log",
    }
)


def print_info(message: str) -> None:
    with suppress(OSError):
        print(escape_control_characters(message), file=sys.stderr, flush=True)


def _iter_options(command: Any) -> Iterator[TyperOption]:
    yield from (parameter for parameter in command.params if isinstance(parameter, TyperOption))
    for subcommand in getattr(command, "commands", {}).values():
        yield from _iter_options(subcommand)


class MessagePrinter:
    """Prints library messages, with keyword arguments rewritten as the options of `root_command`."""

    def __init__(self, root_command: Any) -> None:
        self._printed_messages: set[str] = set()
        self._replacements = dict(_RENAMED_ARGUMENTS)
        names = set()
        for option in _iter_options(root_command):
            long_option = max(option.opts, key=len)
            name = long_option.removeprefix("--").replace("-", "_")
            if option.is_flag:
                self._replacements[f"{name}=True"] = long_option
                self._replacements |= {f"{name}=False": negation for negation in option.secondary_opts}
            else:
                names.add(name)
            if "_" in name:  # Cannot be an English word, so it is rewritten without "=" too.
                self._replacements[name] = long_option
        # Reverse order puts each literal before its prefixes.
        literals = "|".join(map(re.escape, sorted(self._replacements, reverse=True)))
        self._pattern = re.compile(
            r"""(?<![\w'"/.-])(?:'[^']*'|"[^"]*"|"""  # Quoted text is user data, and stays unchanged.
            rf"(?P<literal>{literals})(?![\w=])|"
            rf"""(?P<name>{"|".join(names)})=(?:(?P<quote>['"])(?P<word>[\w-]+)(?P=quote))?)"""
        )

    def rewrite_parameters(self, message: str) -> str:
        """Rewrite keyword arguments as options: `method="wilson"` becomes `--method wilson`."""

        def format_option(match: re.Match[str]) -> str:
            if not match["name"]:
                return self._replacements.get(match["literal"], match[0])
            has_value = match["word"] or re.match(r"[-\w'\"\[]", message[match.end() :])
            return f"--{match['name'].replace('_', '-')}{' ' if has_value else ''}{match['word'] or ''}"

        return self._pattern.sub(format_option, message)

    def print_error(self, message: str) -> None:
        self._print_line("chordwood: error: ", message)

    def print_unique_message(self, message: str, prefix: str = "") -> None:
        """Print `message` unless this run has already printed it."""
        if message not in self._printed_messages:
            self._printed_messages.add(message)
            self._print_line(prefix, message)

    def _print_line(self, prefix: str, message: str) -> None:
        print_info(prefix + self.rewrite_parameters(" ".join(message.splitlines())))

    @contextmanager
    def capture_warnings(self) -> Iterator[None]:
        """Print each distinct warning once, as one line without a source location."""
        with warnings.catch_warnings(action="always", category=ChordwoodWarning):
            prefix = "chordwood: warning: "
            warnings.showwarning = lambda message, *_, **__: self.print_unique_message(str(message), prefix)
            yield
