import subprocess
import sys

import pytest

from driftline._atomic import atomic_path
from driftline.state.lock import locked

HOLDER = """
import sys
from driftline._atomic import atomic_path
from driftline.state.lock import locked
with locked(sys.argv[1]), atomic_path(sys.argv[1]) as temporary:
    temporary.write_text("half")
    print("holding", flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes are POSIX's")
def test_a_replaced_file_keeps_its_link_and_permissions(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    with atomic_path(link) as temporary:
        temporary.write_text("new")
        assert temporary.suffix == ".csv"
        assert real.read_text() == "old"
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("guard", [atomic_path, locked])
def test_a_missing_folder_is_reported_by_the_users_path(tmp_path, guard):
    path = tmp_path / "absent" / "a.state"
    with pytest.raises(FileNotFoundError) as caught, guard(path):
        pass
    assert caught.value.filename == str(path)


def test_a_second_process_is_refused_until_the_first_is_killed(tmp_path):
    path = tmp_path / "a[1].state"
    path.write_text("old")
    command = [sys.executable, "-c", HOLDER, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"holding"
        with pytest.raises(ValueError, match="in use by another process"), locked(path):
            pass
        holder.kill()
    with locked(path):
        assert path.read_text() == "old"
    assert not list(tmp_path.glob(".*partial*"))
