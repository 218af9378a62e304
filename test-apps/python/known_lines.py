"""Allocates in many kinds of Python code. Prints, for each size, the function and line that the interpreter names."""

import ctypes
import json
import os
import sys
import threading
from collections.abc import Iterator

import numpy as np

places: dict[int, dict[str, object]] = {}
# ctypes lets go of the GIL for the call.
malloc = ctypes.CDLL(None).malloc


def size(number: int) -> int:
    """A size that nothing else has."""
    frame = sys._getframe(1)
    code = frame.f_code
    name = getattr(code, "co_qualname", code.co_name)
    places[number << 20] = {"function": name, "file": code.co_filename, "line": frame.f_lineno}
    return number << 20


def in_numpy() -> object:
    first = np.ones(size(1), dtype=np.uint8)
    second = np.ones(size(2), dtype=np.uint8)
    return first, second


def without_the_gil() -> None:
    malloc(size(3))


class Solver:
    def __init__(self, is_last: bool) -> None:
        if is_last:
            malloc(size(4))

    def cold_start(self) -> None:
        malloc(size(5))


def generate() -> Iterator[int]:
    yield 0
    yield malloc(size(6))


def größe_φ() -> None:
    malloc(size(7))


def in_a_thread() -> None:
    malloc(size(8))


def called_back(_: object) -> None:
    malloc(size(9))


def recurse(depth: int) -> int:
    return recurse(depth - 1) if depth > 0 else int(malloc(size(10)))


in_numpy()
without_the_gil()
for turn in range(1000):  # until the interpreter has specialised the call
    solver = Solver(turn == 999)
solver.cold_start()
list(generate())
größe_φ()
thread = threading.Thread(target=in_a_thread)
thread.start()
thread.join()
json.loads("{}", object_hook=called_back)
recurse(800)
malloc(size(11))
# Each of these takes the addresses of the one before. Their lines lie far apart, as in a long file.
for number in range(12, 16):
    exec(compile("pass" + "\n" * 100 * number + "malloc(size(number))", f"/made/\U0001f600{number}.py", "exec"))
if os.fork() == 0:
    without_the_gil()
    os._exit(0)
os.wait()
print(json.dumps(places))
