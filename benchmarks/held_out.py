"""Write a varied set of streams into a folder, for `scores.py` to score.

python benchmarks/held_out.py out/streams
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from public import PUBLIC
from streams import Stream, write_stream
from synthetic import SYNTHETIC


def held_out(seed: int = 0) -> Iterator[tuple[str, str, Stream]]:
    """Each stream's name, description and data."""
    for make in SYNTHETIC:
        # Keyed on the name, so that adding a stream changes no other.
        rng = np.random.default_rng([seed, *make.__name__.encode()])
        yield f"synthetic_{make.__name__}", str(make.__doc__), make(rng)
    for load in PUBLIC:
        yield f"real_{load.__name__}", str(load.__doc__), load()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the synthetic streams")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    lines = ["| stream | rows | features | what it is |", "|---|---|---|---|"]
    for name, description, stream in held_out(arguments.seed):
        write_stream(arguments.folder / f"{name}.csv", stream)
        lines.append(f"| {name} | {len(stream.target)} | {len(stream.names)} | {description} |")
    (arguments.folder / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
