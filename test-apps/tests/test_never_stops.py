"""A program that would have run does run, and what memplace says of it is true."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from harness.commands import placed, preloaded, profiled
from harness.paths import BUILD, MEMPLACE, PRELOAD
from harness.policies import read_blocks, write_policy
from support.needs import app, require_numa, require_program, require_user_namespaces
from support.process import finish, run, start
from support.reports import report

LARGE = {"min_size": "1 MiB", "place": "local"}
OVERFLOWS_IF_ASKED = """
#include <stdio.h>
#include <stdlib.h>
#ifdef OWN_OPTIONS
const char* __asan_default_options(void) { return "exitcode=42"; }
#endif
int main(int argc, char** argv) {
    volatile char* block = malloc(1 << 20);
    if (argc > 2) block[1 << 20] = 1;
    free((void*)block);
    puts(argv[1]);
}
"""


def sanitized(kind, *options):
    run(["cc", f"-fsanitize={kind}", *options, "-o", "checked", "-x", "c", "-"], stdin=OVERFLOWS_IF_ASKED)
    if run(["./checked", "word"], status=None).status != 0:
        pytest.skip(f"needs a kernel on which -fsanitize={kind} works")
    return "./checked"


def python(script):
    return [sys.executable, "-S", "-c", script]


@pytest.mark.parametrize("kind", ["address", "leak", "thread"])
def test_a_sanitized_program_runs_unplaced(kind, way):
    result = run(placed([sanitized(kind), "two words"], way=way))
    [message] = result.messages
    assert (result.stdout, result.stderr) == ("two words\n", message + "\n")
    assert f"{kind.title()}Sanitizer, so nothing in it can be placed" in message


def test_a_sanitized_program_that_a_script_starts_keeps_its_checks_and_options():
    script = f"import os; print(os.system('{sanitized('address', '-DOWN_OPTIONS')} word overflow') >> 8)"
    result = run(placed(python(script)), env={"ASAN_OPTIONS": "symbolize=0"})
    assert result.stdout == "42\n" and "heap-buffer-overflow" in result.stderr and len(result.messages) == 1


def test_strict_stops_a_sanitized_program():
    assert "as --strict asks" in run(placed([sanitized("address"), "word"], strict=True), status=125).messages[0]


@pytest.fixture
def as_nobody():
    """Gives a copy of memplace that any user can run, and the words that change the user."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to change the user")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        for file in (MEMPLACE, PRELOAD):
            (Path(folder) / file.parent.name).mkdir()
            shutil.copy(file, Path(folder) / file.relative_to(BUILD))
        yield f"{folder}/bin/memplace", f"{require_program('setpriv', 'util-linux')} --reuid 65534 --clear-groups"


@pytest.mark.parametrize("script", ["{} echo ran; true", "exec {} echo ran"], ids=["child", "exec"])
def test_another_user_who_cannot_write_the_profile_runs_on(as_nobody, script):
    command, change_user = as_nobody
    result = run([command, "profile", "-o", "profile", "--", "sh", "-c", script.format(change_user)])
    assert result.stdout == "ran\n" and "cannot write a profile" in result.messages[0]
    assert report()["sites"]


def test_another_user_does_not_judge_the_job(as_nobody):
    command, change_user = as_nobody
    script = f"{change_user} echo ran; {app('churn')}"
    policy = write_policy("policy.toml", {"place": "local", "min_size": "64 KiB"})
    result = run([command, "run", "-p", policy, "--", "sh", "-c", script])
    assert (result.stdout, result.messages) == ("ran\ndone\n", [])


def test_another_user_who_cannot_read_the_policy_runs_on(as_nobody):
    command, change_user = as_nobody
    policy = write_policy("policy.toml", *[{"place": "local", "name": str(number)} for number in range(1000)])
    policy.chmod(0o600)  # a plan of this size is not handed down, but compiled again
    result = run([command, "run", "-p", policy, "--", "sh", "-c", f"{change_user} echo ran"])
    assert result.stdout == "ran\n" and "echo runs without placement" in result.stderr


def test_a_fork_in_a_constructor_joins_the_job():
    policy = write_policy("policy.toml", LARGE)
    program = python("bytearray(8 << 20)")
    result = run(placed(program, policy, way="preload", summary="summary.json", above=[app("libearly_fork.so")]))
    assert result.messages == [] and read_blocks("summary.json") == [1]


def resident_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def large_children(pid):
    """What a batch system would count twice."""
    try:
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
        return [child for child in " ".join(lists).split() if resident_mib(child) > 200]
    except OSError:
        return []


def test_no_second_process_shares_the_memory_while_the_summary_is_saved():
    """The kernel keeps the peak of each child that has been waited for, however short its life."""
    script = """
import resource, time
table = bytearray(2 << 20)
while '"blocks": 1' not in open("summary.json").read():
    time.sleep(0.05)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
    assert run(placed(python(script), write_policy("p.toml", LARGE), summary="summary.json")).stdout == "0\n"


def test_no_second_process_shares_a_large_memory_while_line_tables_are_read():
    """A stand-in for the command takes its time over the plugin's lines."""
    for folder in ("bin", "lib"):
        Path(folder).mkdir()
    shutil.copy(PRELOAD, "lib")
    wait = 'case "$*" in lines*first_named*) touch reading; until [ -e seen ]; do sleep 0.02; done;; esac'
    Path("bin/memplace").write_text(f'#!/bin/sh\n{wait}\nexec "{MEMPLACE}" "$@"\n')
    Path("bin/memplace").chmod(0o755)
    script = f"import ctypes; table = b'x' * (256 << 20); ctypes.CDLL('{app('libfirst_named.so')}').work()"
    variables = {"MEMPLACE_POLICY": write_policy("p.toml", {"file": "named.c", "place": "local"})}
    process = start(preloaded(python(script), [Path("lib/libmemplace.so").absolute()], **variables))
    try:
        deadline = time.monotonic() + 50
        while not Path("reading").exists() or large_children(process.pid):
            assert time.monotonic() < deadline
            time.sleep(0.02)
    finally:
        Path("seen").touch()
    assert finish(process).expect(0).messages == []


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        ({"place": "local"}, False),
        ({"place": "replicate", "copies": 2}, True),
        ({"place": "migrate", "nodes": "dram", "budget": "8 MiB"}, None),
    ],
    ids=["summary", "replicate", "migrate"],
)
def test_helper_threads_make_way_for_a_user_namespace(rule, says):
    require_user_namespaces()
    policy = write_policy("policy.toml", {"min_size": "1 MiB"} | rule)
    result = run(placed([app("enter_namespace")], policy, summary="summary.json"))
    assert result.stdout == "entered\n" and "threads: 1\n" not in result.stderr
    assert says in (None, any("one thread" in message for message in result.messages))
    assert read_blocks("summary.json") == [2]


@pytest.mark.parametrize("main_ends", [False, True], ids=["main runs", "main ends"])
def test_helper_threads_without_proc(main_ends):
    require_user_namespaces()
    script = f"""
import ctypes, time
table = bytearray(2 << 20)
time.sleep(0.6)
other = bytearray(2 << 20)
while '"blocks": 2' not in open("summary.json").read():
    time.sleep(0.05)
if {main_ends}:
    ctypes.CDLL(None).pthread_exit(None)
"""
    command = placed(python(script), write_policy("p.toml", LARGE), way="preload", summary="summary.json")
    hide = [
        "unshare",
        "--user",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none /proc && exec "$@"',
        "sh",
    ]
    messages = run([*hide, *command]).messages
    assert ["/proc cannot be read" in message for message in messages] == [True] * main_ends


@pytest.mark.parametrize("above", [[], ["libolder_loader.so"]], ids=["new loader", "older loader"])
def test_a_loader_callback_may_wait_for_a_thread_that_allocates(above):
    policy = write_policy("policy.toml", {"function": "allocate_in_first", "place": "local"})
    program = [app("waiting_callback"), app("libfirst_named.so")]
    command = placed(program, policy, way="preload", summary="summary.json", above=[app(name) for name in above])
    assert run(command).stdout == "done\n" and read_blocks("summary.json") == [10]


def test_a_profile_that_cannot_be_saved_at_the_end_says_so():
    """Where the file system is unknown, the profile is not mapped but written."""
    command = profiled(python("import shutil; shutil.rmtree('profile')"), "profile")
    assert "the end of the run is not in it" in run([app("refuse_call"), "fstatfs", *command]).messages[-1]


def takes_lease(file):
    try:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:  # a save has the file open
        return False
    return True


def test_the_last_save_of_a_profile_waits_for_one_under_way():
    """A lease on the file holds up the monitor's save, as a slow file system would, while the program ends."""
    process = start([app("refuse_call"), "fstatfs", *profiled(["cat"], "profile")])
    process.stdin.write("started\n")
    process.stdin.flush()
    process.stdout.readline()
    [path] = Path("profile").iterdir()
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with path.open() as file:
        while not takes_lease(file):
            time.sleep(0.01)
        while fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_UNLCK:
            time.sleep(0.01)
        process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
    signal.signal(signal.SIGIO, before)
    process.stdin = None
    assert finish(process, stdin=None).expect(0).messages == []
    assert not report()["partial"]


def test_an_area_says_when_the_kernel_does_not_bind_a_block():
    require_numa()
    script = f"""
import ctypes, json
api, area = ctypes.CDLL("{BUILD}/lib/libmemplace-replicas.so"), ctypes.c_void_p()
api.memplace_area_reason.restype = ctypes.c_char_p
api.memplace_area_create(ctypes.byref(area), b"bind", b"0")
before = api.memplace_area_reason(area).decode()
api.memplace_area_allocate(area, ctypes.c_size_t(4 << 20))
print(json.dumps([before, api.memplace_area_reason(area).decode()]))
"""
    before, after = json.loads(run([app("refuse_call"), "mbind-of-a-mebibyte", *python(script)]).stdout)
    assert before == "" and "refused to bind" in after
