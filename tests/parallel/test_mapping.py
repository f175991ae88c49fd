import threading

import pytest

from driftline.parallel.workers import open_mapper


def test_one_worker_is_the_calling_thread():
    with open_mapper(workers=1) as mapper:
        assert set(mapper(lambda _: threading.get_ident(), range(3))) == {threading.get_ident()}


def test_results_keep_their_order_when_the_last_finishes_first():
    finished = threading.Event()

    def work(item):
        if item == "slow":
            assert finished.wait(30)
        finished.set()
        return item

    with open_mapper(workers=2) as mapper:
        assert list(mapper(work, ["slow", "quick"])) == ["slow", "quick"]


@pytest.mark.parametrize("workers", [None, 1, 3])
def test_an_error_reaches_the_caller_and_no_thread_is_left(workers):
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError), open_mapper(workers=workers) as mapper:
        list(mapper(lambda item: 1 / item, [1, 0, 2]))
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("workers", [0, -1, 10**6, 1.5, True])
def test_a_bad_number_of_workers_is_refused_by_name(workers):
    with pytest.raises((TypeError, ValueError), match="workers"), open_mapper(workers=workers):
        pass
