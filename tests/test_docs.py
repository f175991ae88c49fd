"""Runs the Python blocks of the README and the manual, each page as one script."""

import re
import textwrap
from pathlib import Path

import pytest
from matplotlib import pyplot

import driftline

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python\b.*\n((?:.*\n)*?)\1```", re.MULTILINE)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if "```python" in page.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "a block is not closed"
    for block in blocks:
        # The blank lines make a traceback name the page's own line.
        source = "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        exec(compile(source, str(page), "exec"), namespace)
    pyplot.close("all")


def test_the_reference_covers_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    documented = {line.split(".")[-1] for line in reference.splitlines() if line.startswith(":::")}
    assert set(driftline.__all__) <= documented
