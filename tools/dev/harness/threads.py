"""Asks the kernel about a process's threads, any of which may end meanwhile."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

# Which of the two the kernel reports depends on the moment at which the thread ends.
ENDED = (FileNotFoundError, ProcessLookupError)


def for_each_thread(pid: int, ask: Callable[[Path], Result]) -> list[Result]:
    """Calls `ask` with each thread's folder in /proc, and leaves out the threads that have ended."""
    tasks: list[Path] = []
    with suppress(*ENDED):
        tasks = list(Path(f"/proc/{pid}/task").iterdir())
    answers = []
    for task in tasks:
        with suppress(*ENDED):
            answers.append(ask(task))
    return answers


def read_threads(pid: int, name: str) -> list[str]:
    """The text of one file, such as `stat`, for each thread."""
    return for_each_thread(pid, lambda task: (task / name).read_text())
