"""Python functions and lines are sites, in the system's Python. test_python_versions.py has the others."""

import json
import shutil
from pathlib import Path

from harness.commands import placed, profiled
from harness.paths import system_library
from harness.policies import read_blocks, write_policy
from support.needs import app, require
from support.process import memplace, run
from support.python_sites import (
    assert_daemons_outlive_the_interpreter,
    assert_lines_are_the_interpreters,
    assert_rules_select_lines,
    places_of,
)
from support.reports import report

PYTHON = "/usr/bin/python3"
LARGE = 5_000_000


def large_sites(directory="profile"):
    found = report(directory)
    return [
        site | {"places": places_of(site, found)}
        for site in found["sites"]
        if site["largest"] >= LARGE and site["source"] == "heap"
    ]


def test_lines_in_profiles_and_rules():
    expected, found = assert_lines_are_the_interpreters(PYTHON)
    assert_rules_select_lines(PYTHON, expected)
    assert len(found["sites"]) < 2000  # importing NumPy alone has ten times as many stacks


def test_daemon_threads_allocate_during_finalisation():
    assert_daemons_outlive_the_interpreter(PYTHON, rounds=3)


def test_a_site_keeps_its_id_in_a_copy_of_the_job():
    Path("first").mkdir()
    Path("first/job.py").write_text(f"a = bytearray({LARGE})\nb = bytearray({LARGE + 8})\n")
    shutil.copytree("first", "second")
    run(profiled([PYTHON, "first/job.py"], "profile"))
    ids = [site["id"] for site in large_sites()]
    policy = write_policy("policy.toml", *({"site": each, "place": "local"} for each in ids))
    run(placed([PYTHON, "second/job.py"], policy, summary="summary.json"))
    assert read_blocks("summary.json") == [1, 1]


def test_native_functions_still_match():
    """Also those of the interpreter, which a site does not show."""
    Path("job.py").write_text(f"def make():\n    return bytearray({LARGE})\nmake()\n")
    rule = {"function": "PyByteArray_Resize", "file": "job.py:2", "place": "local"}
    run(placed([PYTHON, "job.py"], write_policy("policy.toml", rule), summary="summary.json"))
    assert read_blocks("summary.json") == [1]
    assert "a Python file shows only in a run" in memplace("check", "policy.toml", "--binary", PYTHON).stdout


def test_an_installed_program_is_named_by_its_own_package():
    files = {
        "site-packages/jax/core.py": f"def zeros():\n    return bytearray({LARGE})",
        "site-packages/app/mesh.py": "from jax.core import zeros\ndef build():\n    return zeros()",
        "bin/app": "from app.mesh import build\nbuild()",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    run(profiled([PYTHON, Path("bin/app").absolute()], "profile"), env={"PYTHONPATH": Path("site-packages").absolute()})
    [site] = large_sites()
    assert (site["function"], site["stack"]) == ("build", ["zeros", "build", "<module>"])


def test_code_from_the_command_line_is_the_users_own():
    run(
        profiled([PYTHON, "-c", f"import base64\ndef make(): base64.b16encode(b'x' * {LARGE // 2})\nmake()"], "profile")
    )
    assert {site["function"] for site in large_sites()} == {"make"}


def test_a_library_that_libc_calls_back():
    """Below Python frames, libc starts no thread, so it does not end the site."""
    script = f"""
import ctypes
libc = ctypes.CDLL(None)
def load(): libc.pthread_once(ctypes.byref(ctypes.c_int()), ctypes.CDLL({str(app("libnative_calls.so"))!r}).keep_table)
load()
"""
    run(profiled([PYTHON, "-c", script], "profile"))
    assert [site["function"] for site in large_sites()] == ["load"]


def test_an_interpreter_that_is_loaded_restarted_and_unloaded():
    library = require(system_library("libpython3.1"), "libpython (package libpython3-dev)")
    code = f"def make():\n    bytearray({LARGE})\nmake()"
    result = run(profiled([app("python_host"), library, code], "profile"))
    assert (result.stdout, result.messages) == ("done\n", [])
    [site] = large_sites()
    assert (site["allocations"], site["function"], site["places"][0]["line"]) == (2, "make", 2)


def test_an_unknown_version_has_native_frames_and_says_so():
    result = run(profiled([app("python_host"), app("libpython_of_the_future.so"), ""], "profile"))
    [message] = result.messages
    assert "CPython 3.9 to 3.14" in message
    assert [site["stack"][0] for site in large_sites()] == ["_PyEval_EvalFrameDefault"]


def test_every_format_shows_python_frames():
    Path("job.py").write_text(f"def make_table():\n    return bytearray({LARGE})\ntable = make_table()\n")
    run(profiled([PYTHON, "job.py"], "profile"))
    Path("job.py").unlink()
    assert "job.py:2" in memplace("report", "profile").stdout
    assert "<module>;make_table " in memplace("report", "profile", "--format", "folded").stdout
    assert json.dumps("make_table") in memplace("report", "profile", "--format", "csv").stdout
