"""What a user may say about a table, in place of leaving it to be found."""

from dataclasses import dataclass

from driftline._checks import whole_number

STATISTICS = ("sum", "mean", "min", "max", "first", "last", "count")
BAD_ROWS = ("stop", "skip")
SKIP_ADVICE = "; `bad_rows='skip'` passes over such rows"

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
    sort: bool = False
    aggregate: str | None = None
    gaps: str | None = None
    long: tuple[str, ...] = ()
    wide: bool = False

    def __post_init__(self) -> None:
        for name in ("missing", "categories", "long"):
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
        self._check_shape()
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

    def _check_shape(self) -> None:
        for name in ("sort", "wide"):
            object.__setattr__(self, name, bool(getattr(self, name)))
        if self.aggregate not in (None, *STATISTICS):
            raise ValueError(f"`aggregate` takes {', '.join(STATISTICS)}; not {self.aggregate!r}")
        if self.gaps not in (None, "missing", "zero"):
            raise ValueError(f"`gaps` takes missing or zero, not {self.gaps!r}")
        if self.long and not len(self.long) == len(set(self.long)) == 2:
            raise ValueError("`long` takes two columns: that of the names, and that of the values")
        if self.long and self.wide:
            raise ValueError("a table is either `long` or `wide`; pass one of them")

    def check_shape_is_kept(self, later: "ReadOptions") -> None:
        """A state goes on with the same series. It may begin to aggregate, but not to add up."""
        may_begin = self.aggregate is None and later.aggregate not in ("sum", "count")
        for name in ("long", "wide", *["aggregate"] * (not may_begin)):
            own, given = getattr(self, name), getattr(later, name)
            if given and str(given).casefold() != str(own).casefold():
                made = f"`{name}={own!r}`" if own else f"no `{name}`"
                raise ValueError(
                    f"the state was made with {made}, not `{name}={given!r}`; use its setting, or "
                    "start a new state file"
                )
