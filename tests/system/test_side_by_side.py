"""Work that waits runs at the same time, and its results keep their order."""

import threading

import pytest

from planner.system.workspace import side_by_side


def test_items_that_wait_for_each_other_all_start():
    all_three = threading.Barrier(3, timeout=60)

    def meet(number):
        all_three.wait()
        return number * 2

    assert side_by_side(meet, iter([3, 1, 2])) == [6, 2, 4]


def test_the_first_error_is_raised_and_the_rest_is_not_started():
    started = []

    def fail(number):
        started.append(number)
        raise ValueError(number)

    with pytest.raises(ValueError, match=r"^0$"):
        side_by_side(fail, range(500))
    assert len(started) < 500
