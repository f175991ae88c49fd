"""`driftline compile`: do the first run's work now."""

import time


def command() -> None:
    """Compile every model now, as when building an image, so that no later run has to.

    The code is made for this kind of processor. It is kept in NUMBA_CACHE_DIR if that is set, and
    otherwise beside the package or in your user's cache folder.
    """
    from driftline.numerics.compiler.cache import unsaved
    from driftline.runs.warm_up import JOBS

    for name, job in JOBS.items():
        began = time.perf_counter()
        job()
        if unsaved:
            raise OSError(
                "the compiled code could not be kept; "
                "set NUMBA_CACHE_DIR to a folder that can be written to and has room"
            )
        print(f"Ready: {name} ({time.perf_counter() - began:.0f} s)", flush=True)
