"""Build the wheel and the source distribution, and use Driftline as a user would install it.

    python .ci/package.py dist /usr/bin/python3

It needs git, bash and a package index. Run as root, it tries the read-only install as `nobody`,
who must be able to run the Python that is named.
"""

import json
import math
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from driftline import __version__

ROOT = Path(__file__).resolve().parent.parent
NOBODY = 65534
ROWS = 400
COMPLETION = """
eval "$(driftline --show-completion)"
COMP_WORDS=(driftline predict --tar) COMP_CWORD=2
_driftline_completion driftline
echo "${COMPREPLY[@]}"
"""


def run(*command: object, status: int = 0, **options: Any) -> str:
    """The command's standard output, or its standard error if it was expected to fail."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, **options)
    if result.returncode != status:
        sys.exit(f"{' '.join(words)} ended with status {result.returncode}:\n{result.stderr}")
    return result.stderr if status else result.stdout


def expect(claim: str, holds: object) -> None:
    if not holds:
        sys.exit(f"FAILED  {claim}")
    print(f"ok      {claim}", flush=True)


def build(folder: Path) -> Path:
    """The wheel, which is built from the source distribution and so tests that too."""
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    stem = f"driftline-{__version__}"
    wheel = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    with tarfile.open(folder / f"{stem}.tar.gz") as sources:
        listed = {name.removeprefix(f"{stem}/") for name in sources.getnames()}
    tracked = set(run("git", "ls-files", cwd=ROOT / "src").splitlines())
    contents = {name for name in packed if not name.startswith(f"{stem}.dist-info/")}
    expect("the wheel holds the tracked files of src alone", contents == tracked)
    expect("the wheel holds the licence", f"{stem}.dist-info/licenses/LICENSE" in packed)
    tests = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("tests/**/*.py")}
    expect("the source distribution holds the tests", tests <= listed)
    expect("it holds no compiled code", not any("__pycache__" in name for name in listed))
    return wheel


def check_program(environment: Path, home: Path, label: str, **identity: Any) -> None:
    """Run the main job in an empty home folder, with nothing of this process's environment."""
    home.mkdir()
    home.chmod(0o777)
    rows = (f"{math.sin(row)},{3 * math.sin(row) + row % 7 / 70}\n" for row in range(ROWS))
    (home / "rows.csv").write_text("x,y\n" + "".join(rows), encoding="utf-8")
    variables = {"HOME": str(home), "PATH": f"{environment / 'bin'}{os.pathsep}{os.defpath}"}
    options = {"cwd": home, "env": variables, **identity}
    version = run("driftline", "--version", **options)
    expect(f"{label}: --version answers", version == f"driftline {__version__}\n")
    job = "predict rows.csv --target y --state state --out out.csv --plot plot.png --json"
    summary = json.loads(run("driftline", *job.split(), **options))
    expect(f"{label}: predict learns the relation", summary["rows"] == ROWS and summary["rmse"] < 1)
    expect(
        f"{label}: it writes its files",
        {"state", "out.csv", "plot.png"} <= {p.name for p in home.iterdir()},
    )
    if identity or not os.access(environment, os.W_OK):
        expect(f"{label}: compiled code is kept in the home folder", any(home.rglob("*.compiled")))
    for extra in ("river", "sklearn"):
        message = run("python", "-c", f"import driftline.{extra}", status=1, **options)
        expect(f"{label}: the missing extra {extra} is named", f'".[{extra}]"' in message)
    expect(
        f"{label}: bash completes an option",
        run("bash", "-c", COMPLETION, **options) == "--target\n",
    )


def check_read_only(environment: Path, home: Path) -> None:
    # File modes do not bind root.
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    run("chmod", "-R", "a+rX,a-w", environment)
    try:
        check_program(environment, home, "wheel, read-only", **identity)
    finally:
        run("chmod", "-R", "u+w", environment)


def main() -> None:
    wheel = build(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        environment = scratch / "environment"
        run(sys.argv[2], "-m", "venv", "--without-pip", environment)
        pip = sys.executable, "-m", "pip", "--python", environment / "bin" / "python"
        run(*pip, "install", wheel)
        check_read_only(environment, scratch / "reader")
        run(*pip, "uninstall", "--yes", "driftline")
        run(*pip, "install", f"git+{ROOT.as_uri()}")
        check_program(environment, scratch / "owner", "git URL")


if __name__ == "__main__":
    main()
