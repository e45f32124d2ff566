"""Makes garbage collection rare in the command's processes. A program that calls `build` keeps its own settings."""

import atexit
import gc

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def collect_garbage_rarely() -> None:
    """Collect seldom from now on, and not at all at exit.

    The libraries that a build imports make many lasting objects and little garbage. Searching them again and again
    takes about 7% of a small build.
    """
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
