import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from core.data.encoding import LazyInputs
from core.shared import Shared


def test_callers_that_arrive_together_share_one_result():
    shared, computed, everyone = Shared(4), [], threading.Barrier(8)

    def ask(key):
        everyone.wait()
        return shared.get(key, lambda: computed.append(key) or [key])

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(ask, "aaaabbbb"))
    assert sorted(computed) == ["a", "b"]
    assert found[0] is found[3] and found[4] == ["b"]


def test_a_failure_is_not_kept_and_the_oldest_result_leaves():
    shared = Shared(2)
    with pytest.raises(ZeroDivisionError):
        shared.get("a", lambda: 1 / 0)
    assert [shared.get(key, lambda n=n: n) for n, key in enumerate("abacab")] == [0, 1, 0, 3, 0, 5]


def test_lazy_raw_rows_may_be_worked_out_by_threads_that_need_lazy_rows_too():
    rows = np.ones((1, 1))

    def from_another_thread():
        found = []
        thread = threading.Thread(target=lambda: found.append(LazyInputs(rows, rows.copy).raw))
        thread.start()
        thread.join(10)
        return found

    assert LazyInputs(rows, from_another_thread).raw == [rows]
