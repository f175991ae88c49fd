from must_run import pytest_addoption, pytest_configure  # noqa: F401
