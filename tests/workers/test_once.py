import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from reportgen.workers.once import cached_property


def test_two_objects_whose_properties_call_each_other_in_opposite_orders():
    both_inside = threading.Barrier(2, timeout=20)

    class Feature:
        def __init__(self, numeric):
            self.numeric = numeric

        @cached_property
        def table(self):
            if self.numeric:
                return "numbers"
            both_inside.wait()
            return self.groups

        @cached_property
        def groups(self):
            if not self.numeric:
                return "levels"
            both_inside.wait()
            return self.table

    found = []
    reads = (lambda: found.append(Feature(True).groups), lambda: found.append(Feature(False).table))
    threads = [threading.Thread(target=read, daemon=True) for read in reads]  # so that a hang fails only this test
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(20)
    assert sorted(found) == ["levels", "numbers"]


def test_threads_that_want_one_value_share_one_computation():
    class Book:
        @cached_property
        def table(self):
            time.sleep(0.05)
            return object()

    book = Book()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: book.table, range(4)))) == 1


def test_a_failure_is_not_kept():
    sizes = [3, "three"]

    class Book:
        @cached_property
        def size(self):
            return int(sizes.pop())

    book = Book()
    with pytest.raises(ValueError, match="three"):
        _ = book.size
    assert book.size == 3
