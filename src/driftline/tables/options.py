"""What a user may say about a table, in place of leaving it to be found."""

from dataclasses import dataclass

from driftline._checks import whole_number

_SEPARATOR_WORDS = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The command line's reading options, by the same names. None leaves a choice open."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    header: int | None = None
    sheet: str | None = None
    categories: tuple[str, ...] = ()
    skip_bad_lines: bool = False

    def __post_init__(self) -> None:
        for name in ("missing", "categories"):
            given = getattr(self, name)
            items = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, tuple(str(item).strip() for item in items))
        if self.separator is not None:
            separator = _SEPARATOR_WORDS.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise ValueError(
                    f"`separator` takes one character, 'tab' or 'space', not {self.separator!r}"
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"`decimal` takes . or , not {self.decimal!r}")
        if self.header is not None:
            whole_number("`header`", self.header)
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise ValueError(
                    f"`encoding={self.encoding!r}` is unknown; examples are utf-8 and cp1251"
                ) from None
