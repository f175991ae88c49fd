"""Coverage-guided fuzzing of the table readers, with atheris: `make fuzz`.

    python fuzz/readers.py TARGET [--seconds 60] [FILE ...]

An input that breaks a property of tests/reader_properties.py is saved under build/fuzz/, and the
status is not 0. Given such files, this replays them.
"""

import argparse
import sys
from pathlib import Path

import atheris

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

with atheris.instrument_imports(include=["driftline"]):
    from reader_properties import PROPERTIES, SEEDS

# Marks and words of the readers' patterns, which coverage cannot see into.
WORDS = (
    *("\r\n", '""', "sep=;", "# ", "Total", "----", "\ufeff", "\0", "N/A", "Bad", "true", "1e999"),
    *("Jan", "-W53", "Q4", "KW ", "T24:00", ":60", " PM", " CET", "+01:00", " - ", "9999", "0001"),
    *("1.234,5", "(5)", "bn", "K", "€", "%", "−", "²", "٣", '{"', "null", "year", "month", "2024"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=PROPERTIES)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    folder = ROOT / "build" / "fuzz" / arguments.target
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[arguments.target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    flags = {
        "max_total_time": arguments.seconds,
        "max_len": 600,
        "timeout": 20,
        "dict": folder / "words",
        "artifact_prefix": f"{folder}/",
    }
    options = [f"-{name}={value}" for name, value in flags.items()]
    inputs = arguments.files or [str(corpus)]
    atheris.Setup([sys.argv[0], *options, *inputs], PROPERTIES[arguments.target])
    atheris.Fuzz()


if __name__ == "__main__":
    main()
