"""Runs as the second process: imports the modules that its arguments name, and then answers pickled calls.

It ends at its first error, or when its input ends, as it does if the build is killed.
"""

import gc
import os
import pickle
import sys

import cloudpickle

if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # searching for garbage would slow the imports
    # Libraries print, some of them from C, and that must not mix with the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    from reportgen.workers.second_process import import_if_possible

    import_if_possible(sys.argv[1:])
    gc.freeze()
    while True:
        cloudpickle.dump(pickle.load(sys.stdin.buffer)(), answers)
        answers.flush()
