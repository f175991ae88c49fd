"""The library's messages, with its keywords spelt as the command line's flags.

A message names an option in backticks, as Python would: "pass `time_zone`", or with a value,
f"pass `missing={text!r}`". Here these become "pass --time-zone" and "pass --missing n/a".
Backticks around anything that is no flag of a command, or inside quoted text, are left alone.
"""

import ast
import re
import shlex
from typing import Any

# Of the keywords that are not named as their flags are.
_FLAG_NAMES = {"bounds[0]": "min", "bounds[1]": "max"}
_MESSAGE_KEYS = ("warnings", "problem", "format", "notes")
_QUOTED = r"'(?:[^'\\]|\\.)*'" + "|" + r'"(?:[^"\\]|\\.)*"'
_QUOTE_OR_KEYWORD = re.compile(
    rf"""(?<![\w`])(?:{_QUOTED})|`([a-z_]+(?:\[\d\])?)(?:=((?:{_QUOTED}|[^`'"])+))?`"""
)

_known_flags: set[str] = set()


def learn_flags(command: Any) -> None:
    """Take note of the flags of a Click command, and of all the commands under it."""
    _known_flags.update(flag for parameter in command.params for flag in parameter.opts)
    for subcommand in getattr(command, "commands", {}).values():
        learn_flags(subcommand)


def with_flags(message: str) -> str:
    return _QUOTE_OR_KEYWORD.sub(_respelt, message)


def messages_with_flags(summary: Any, *, is_message: bool = False) -> Any:
    """A summary whose messages name flags. Names and cells from the table stay as they are."""
    if isinstance(summary, dict):
        return {
            key: messages_with_flags(value, is_message=key in _MESSAGE_KEYS)
            for key, value in summary.items()
        }
    if isinstance(summary, list):
        return [messages_with_flags(item, is_message=is_message) for item in summary]
    return with_flags(summary) if is_message and isinstance(summary, str) else summary


def spell_option(keyword: str, value: object) -> str:
    """An option and its value, as a user would type them."""
    if isinstance(value, bool):
        return _flag(keyword if value else f"no_{keyword}")
    if isinstance(value, tuple | list):
        value = ",".join(f'"{item}"' if "," in str(item) else str(item) for item in value) or "none"
    return f"{_flag(keyword)} {shlex.quote(str(value))}"


def _flag(keyword: str) -> str:
    return "--" + _FLAG_NAMES.get(keyword, keyword).replace("_", "-")


def _respelt(match: re.Match[str]) -> str:
    keyword, value = match.groups()
    if keyword is None or _known_flags.isdisjoint((_flag(keyword), _flag(f"no_{keyword}"))):
        return match[0]
    if value is None:
        return _flag(keyword)
    try:
        return spell_option(keyword, ast.literal_eval(value))
    except (ValueError, SyntaxError):
        return spell_option(keyword, value)
