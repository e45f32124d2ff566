"""Runs as the chart-drawing subprocess: reads pickled drawings from stdin, and writes their SVGs to stdout."""

import gc
import pickle
import sys

if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # searching for garbage would slow the imports
    import reportgen.render.charts.figures  # noqa: F401  (it loads matplotlib before the request comes)
    from reportgen.render.charts.draw import draw

    # If the build is killed, the input ends, and so does this process.
    pickle.dump(draw(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
    gc.freeze()
