"""A paper's claims, each with a verdict from our own measurements."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from driftline._atomic import atomic_path

Verdict = Literal["held", "partly held", "did not hold", "undecided"]

HEADINGS = ("claim", "verdict", "evidence")


@dataclass(frozen=True)
class Claim:
    statement: str
    verdict: Verdict
    evidence: str


def verdict_of(*held: bool) -> Verdict:
    """The verdict on a claim of one or more parts."""
    if all(held):
        return "held"
    return "partly held" if any(held) else "did not hold"


def claim_rows(claims: Iterable[Claim]) -> list[tuple[str, str, str]]:
    """The cells under `HEADINGS`."""
    return [(claim.statement, claim.verdict, claim.evidence) for claim in claims]


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(map(_markdown_cell, line))} |\n" for line in lines)


def _markdown_cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def write_verdicts(
    path: str | Path, title: str, claims: Iterable[Claim], *, notes: Iterable[str] = ()
) -> None:
    """A Markdown page: the title, the table of verdicts, then each note as a paragraph."""
    parts = [f"# {title}", markdown_table(HEADINGS, claim_rows(claims)), *notes]
    with atomic_path(Path(path)) as temporary:
        temporary.write_text("\n\n".join(part.strip() for part in parts) + "\n", encoding="utf-8")
