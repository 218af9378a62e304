"""Programs whose code is rewritten as they run still compute the same. test_steering_sweep.py has all builds."""

import re

import pytest

from harness.tables import READER_RULES
from support.needs import app, require_program
from support.steering import (
    KERNELS,
    Build,
    on_x86_64,
    running,
    stress_fortran,
    stress_kernels,
    stress_unwinding,
)

pytestmark = on_x86_64

USUAL = Build("gcc", 2, False, "pie")
BUILDS = [
    Build("gcc", 0, False, "fixed"),
    Build("clang", 1, False, "shared"),
    Build("clang", 2, False, "fixed"),
    Build("gcc", 3, True, "shared"),
    Build("clang", 3, True, "pie"),
]


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_kernels(build):
    stress_kernels(build, seed=BUILDS.index(build))


@pytest.mark.parametrize(
    "build",
    [
        Build("clang", 2, False, "fixed"),
        Build("gcc", 2, False, "pie", ("-static-libgcc", "-static-libstdc++", "-DOWN_UNWINDER")),
    ],
    ids=str,
)
def test_unwinding(build):
    stress_unwinding(build, seed=1)


def test_fortran_threads_that_never_leave_their_loop():
    stress_fortran(Build("gcc", 3, True, "pie"))


def test_plugins_that_take_each_others_place():
    plugins = [USUAL.kernels("first.so"), Build("clang", 1, False, "shared").kernels("second.so")]
    with running([USUAL.stress(), 1, *plugins]) as subject:
        for loads in (1, 2, 3):
            subject.await_steering(loads * KERNELS, share=0)
            subject.tell("reload")
        subject.end()


@pytest.mark.parametrize(
    ("source", "way"),
    [
        ("heap", "written"),
        ("heap", "mixed"),
        ("heap", "rows"),
        ("static", "hashed"),
        ("mmap", "written"),
        ("file", "rows"),
    ],
)
def test_a_load_that_also_reads_what_has_no_copies_stays_steered(source, way):
    with running([app("table_reader"), source, way, 64], READER_RULES[source]) as subject:
        # The share is that of the whole run so far, and the ends of a static table are not steered.
        rule = subject.await_rule(lambda now: now["sampled_reads"] > 30 and now["steered_share"] > 0.8)
        result = subject.end()
        assert (result.stdout, result.messages, rule["reason"]) == ("all sums agree\n", [], None)


@pytest.mark.parametrize(
    ("source", "way", "why"), [("static", "lookups", "static data in a tight loop"), ("heap", "copied", "as memcpy is")]
)
def test_reads_that_are_not_steered_are_explained(source, way, why):
    with running([app("table_reader"), source, way, 16], READER_RULES[source]) as subject:
        rule = subject.await_rule(lambda now: why in (now["reason"] or ""))
        assert re.match(r"only 0% of \d+ sampled reads went to copies", rule["reason"])
        assert why in rule["why_not_steered"]
        (message,) = subject.end().messages
        assert why in message


def test_an_unlimited_stack():
    with running([USUAL.stress(), 1], before=["sh", "-c", 'ulimit -s unlimited && exec "$@"', "sh"]) as subject:
        subject.await_steering()
        subject.tell("elsewhere")
        subject.end()


def test_a_program_that_comes_to_use_gs_keeps_it():
    with running([USUAL.stress(), 1]) as subject:
        subject.await_steering()
        subject.tell("gs")
        subject.await_rule(lambda rule: "uses the GS segment" in (rule["reason"] or ""))
        subject.tell("elsewhere")
        subject.end()


@pytest.mark.parametrize(
    ("before", "reason"),
    [
        (["prlimit", "--as=8000000000"], "`ulimit -v` forbids"),
        (["setarch", "--addr-compat-layout"], "addresses from 38 to 85 TiB"),
    ],
    ids=["limited addresses", "legacy layout"],
)
def test_without_shadows_the_table_is_interleaved(before, reason):
    require_program(before[0], "util-linux")
    with running([USUAL.stress(), 1], before=before) as subject:
        rule = subject.await_rule(lambda rule: reason in (rule["reason"] or ""))
        assert (rule["effective"], rule["steered_functions"]) == ("interleave", 0)
        subject.tell("elsewhere")
        assert any(reason in message for message in subject.end().messages)


def test_code_without_unwind_tables_is_left_alone():
    build = Build("gcc", 2, False, "shared", ("-fno-asynchronous-unwind-tables",))
    with running([USUAL.stress(), 1, build.kernels("bare.so")]) as subject:
        rule = subject.await_rule(lambda rule: rule["functions_left_alone"] > 0)
        assert "no unwind table" in rule["why_left_alone"]
        assert rule["steered_functions"] == 0
        subject.tell("rewrite")
        subject.end()
