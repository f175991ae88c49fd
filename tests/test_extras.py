import importlib
import sys

import pytest


@pytest.mark.parametrize("extra", ["river", "sklearn"])
def test_an_adapter_without_its_library_says_what_to_install(extra, monkeypatch):
    for name in [extra, *(name for name in sys.modules if name.startswith(f"{extra}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    for name in [name for name in sys.modules if name.startswith(f"driftline.{extra}")]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        importlib.import_module(f"driftline.{extra}")
