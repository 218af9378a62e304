"""daemons.py LIBRARY: ends while its daemon threads allocate without the GIL, deep in Python code, and forks before."""

import ctypes
import os
import sys
import threading

churn_for_ever = ctypes.CDLL(sys.argv[1]).churn_for_ever
started = threading.Semaphore(0)


def descend(depth: int) -> None:
    if depth > 0:
        descend(depth - 1)
    started.release()
    churn_for_ever()


for _ in range(2):
    threading.Thread(target=descend, args=(10,), daemon=True).start()
    started.acquire()
if os.fork() != 0:
    os.wait()
    print("done")
