import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from veilface.plumbing.budget import Budget

GIVE_UP = 60  # seconds, so that a deadlock fails the test


def test_shares_that_fit_run_together():
    budget = Budget()
    all_inside = threading.Barrier(4)

    def work(share):
        with budget.taking(share):
            return all_inside.wait(GIVE_UP)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(work, [0.5, 0.25, 0.25, 0.01])) == [0, 1, 2, 3]


def test_shares_never_add_up_to_more_than_the_whole():
    budget = Budget()
    under_way = []

    def work(share):
        with budget.taking(share):
            under_way.append(share)
            threading.Event().wait(0.002)  # lets the other threads try
            total = sum(under_way)
            under_way.remove(share)
        return total

    with ThreadPoolExecutor(8) as pool:
        assert max(pool.map(work, [0.25, 1, 0.5, 0.75] * 10, timeout=GIVE_UP)) == 1


def test_failed_work_gives_its_share_back():
    budget = Budget()
    for _ in range(2):
        with pytest.raises(ValueError, match="damaged"), budget.taking(1):
            raise ValueError("damaged")
