"""This is the program that `background` starts. It reads drawings from its input, and writes their SVG."""

import gc
import pickle
import sys

if __name__ == "__main__":
    gc.disable()  # the process is short-lived, and searching for garbage slows its imports
    from reportgen.render.charts.draw import draw

    # If the build is killed, the input ends, and so does this process.
    pickle.dump(draw(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
    gc.freeze()
