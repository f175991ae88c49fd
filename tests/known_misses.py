"""The mark of a test whose bound is right, and which the product does not meet yet."""

import pytest


def known_miss(reason):
    """Strict, so that the mark has to go when the miss is mended."""
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)


def missed(*values, reason, id=None):
    return pytest.param(*values, marks=known_miss(reason), id=id)
