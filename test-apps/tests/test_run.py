"""What `memplace run` and the bare preload promise: statuses, messages, the summary, and how they degrade."""

import json
import os
import re
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

from harness.commands import placed, preloaded, profiled
from harness.paths import MEMPLACE, PRELOAD, ROOT
from harness.policies import read_blocks, read_rules, rules_so_far, write_policy
from support.needs import app, require_numa, require_program
from support.process import finish, memplace, run, start

MIB = 1 << 20
TABLE = {"name": "the table", "function": "make_table", "place": "local"}


@pytest.fixture
def where():
    require_numa()
    return [app("where"), "large"]


@pytest.fixture(params=[placed, lambda command: profiled(command, "profile")], ids=["run", "profile"])
def launch(request):
    return request.param


class TestTheProgramsOwn:
    def test_input_output_and_status(self, launch):
        result = run(launch(["sh", "-c", "cat; echo own >&2; exit 42"]), stdin="text\n", status=42)
        assert result.stdout == "text\n" and "own" in result.stderr.splitlines()

    def test_arguments(self, launch):
        arguments = ["", "two words", "--", "--strict", "-p", "$HOME", "*", "[a,b]", "é\n"]
        assert run(launch(["printf", "<%s>", *arguments])).stdout == "".join(f"<{word}>" for word in arguments)

    def test_signals(self, launch):
        process = start(launch(["sh", "-c", "echo ready; exec sleep 60"]))
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGUSR1)
        finish(process).expect(-signal.SIGUSR1)

    def test_signal_masks_and_dispositions(self, way):
        policy, program = write_policy("policy.toml", TABLE), ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
        ignoring = ["env", "--ignore-signal=CHLD,PIPE", "--block-signal=USR2"]
        assert run([*ignoring, *placed(program, policy, way=way)]).stdout == run([*ignoring, *program]).stdout

    def test_closed_standard_descriptors_stay_closed(self, way):
        policy = write_policy("policy.toml", {"function": "*", "place": "local"})
        program = placed(["sh", "-c", "test ! -e /proc/self/fd/0 -a ! -e /proc/self/fd/2"], policy, way=way)
        run(["sh", "-c", 'exec "$@" <&- 2>&-', "sh", *program])

    def test_the_built_in_policy_is_silent(self, way):
        assert run(placed([app("churn")], way=way)).stderr == ""
        assert run(placed(["true"], way=way)).stderr == ""


class TestOwnFailures:
    def test_no_such_program(self, launch):
        assert "no-such-program" in run(launch(["no-such-program"]), status=127).messages[0]

    def test_not_executable(self, launch):
        Path("plain").write_text("text")
        assert "plain" in run(launch(["./plain"]), status=126).messages[0]

    @pytest.mark.parametrize("arguments", [["run"], ["run", "--"], ["run", "--frob", "--", "true"], ["profile"]])
    def test_bad_usage(self, arguments):
        assert memplace(*arguments, status=125).messages

    def test_no_such_policy(self, way):
        result = run(placed(["echo", "ran"], Path("absent.toml"), way=way), status=125)
        assert result.stdout == "" and "absent.toml" in result.messages[0]

    def test_summary_cannot_be_written(self, way):
        result = run(placed(["echo", "ran"], way=way, summary="/dev/null/summary.json"), status=125)
        assert result.stdout == "" and "summary.json" in result.messages[0]


RULE = 'version = 1\n[[rule]]\nname = "r"\n'
# The text, the line at fault, and what the message must name.
BAD_POLICIES = {
    "syntax": (RULE + 'place = "local\n', 4, ""),
    "later version": ("version = 99\n", 1, "version"),
    "unknown place": (RULE + 'place = "interlave"\n', 4, 'did you mean "interleave"'),
    "unknown key": (RULE + 'place = "local"\nfuction = "f"\n', 5, "fuction"),
    "unknown table": ("version = 1\n[[rules]]\n", 2, "rules"),
    "no place": (RULE, 2, "place"),
    "wrong type": (RULE + 'place = "local"\nfunction = 3\n', 5, "function"),
    "unknown unit": (RULE + 'place = "local"\nmin_size = "3 parsecs"\n', 5, "parsecs"),
    "negative size": (RULE + 'place = "local"\nmin_size = -1\n', 5, "min_size"),
    "huge size": (RULE + 'place = "local"\nmin_size = "99999999999999 TiB"\n', 5, ""),
    "empty range": (RULE + 'place = "local"\nmin_size = 9\nmax_size = 8\n', "[256]", "max_size"),
    "bad lifetime": (RULE + 'place = "local"\nlifetime = "brief"\n', 5, "brief"),
    "bad nodes": (RULE + 'place = "bind"\nnodes = "3-x"\n', 5, "3-x"),
    "bind without nodes": (RULE + 'place = "bind"\n', "[24]", "nodes"),
    "too few weights": (RULE + 'place = "interleave"\nnodes = [0, 1]\nweights = [1]\n', 6, "weights"),
    "bad huge pages": (RULE + 'place = "local"\nhuge_pages = "3 MiB"\n', 5, "huge_pages"),
    "bad site": (RULE + 'place = "local"\nsite = "xyz"\n', 5, "xyz"),
    "absent profile": (
        'version = 1\n[options]\nprofile = "gone"\n[[rule]]\nlifetime = "short"\nplace = "pool"',
        3,
        "gone",
    ),
    "copies": (RULE + 'place = "local"\ncopies = 2\n', 5, "replicate"),
    "migrate": (RULE + 'place = "migrate"\nbudget = "4 KiB"\n', 5, "migration space"),
    "budget": (RULE + 'place = "default"\nbudget = "1 GiB"\n', 5, "budget"),
    "dram_budget": ('version = 1\n[options]\ndram_budget = "150%"\n', 3, "dram_budget"),
}


@pytest.mark.parametrize("case", BAD_POLICIES)
def test_a_bad_policy_stops_the_program_before_main(case, way):
    text, line, cause = BAD_POLICIES[case]
    Path("bad.toml").write_text(text)
    result = run(placed(["echo", "ran"], Path("bad.toml"), way=way), status=125)
    assert result.stdout == ""
    assert re.search(rf"bad\.toml:{line}:.*{re.escape(cause)}", result.messages[0])
    assert re.search(rf"bad\.toml:{line}:", memplace("check", "bad.toml", status=2).messages[0])


class TestDegrading:
    @pytest.mark.parametrize("error", ["EPERM", "ENOSYS"])
    @pytest.mark.parametrize("place", ["dram", "interleave"])
    def test_refused_numa_calls_give_one_message_for_the_job(self, error, place, way):
        policy = write_policy("policy.toml", {"max_size": 999, "place": place}, {"place": place})
        job = ["sh", "-c", '"$0"; "$0"', app("kept_errno")]
        result = run([app("refuse_numa"), error, *placed(job, policy, way=way, summary="summary.json")])
        assert result.stdout == "done\ndone\n" and len(result.messages) == 1
        assert all(rule["reason"] for rule in read_rules("summary.json"))

    def test_calls_that_are_refused_only_in_a_child(self, where, way):
        policy = write_policy("policy.toml", {"place": "interleave"})
        result = run(placed([app("refuse_numa"), "EPERM", app("kept_errno")], policy, way=way))
        assert result.stdout == "done\n" and len(result.messages) == 1

    def test_the_built_in_policy_needs_no_numa_calls(self, way):
        assert run([app("refuse_numa"), "EPERM", *placed([app("churn")], way=way, strict=True)]).stderr == ""

    def test_refused_calls_are_an_error_when_strict(self, way):
        policy = write_policy("policy.toml", {"place": "interleave"})
        command = [app("refuse_numa"), "EPERM", *placed(["echo", "ran"], policy, way=way, strict=True)]
        assert run(command, status=125).stdout == ""

    @pytest.fixture(params=[{"place": "hbm"}, {"place": "pm"}, {"place": "bind", "nodes": [900]}], ids=str)
    def absent(self, request):
        tiers = {"dram": [0], "hbm": [], "pm": []}
        return write_policy("policy.toml", TABLE | request.param, tiers=tiers)

    def test_what_is_absent_gives_one_message_for_the_job(self, absent, where, way):
        result = run(placed(["sh", "-c", '"$@"; "$@"', "sh", *where], absent, way=way, summary="summary.json"))
        assert len(result.messages) == 1 and "the table" in result.messages[0]
        [rule] = read_rules("summary.json")
        assert rule["blocks"] == 2 and rule["reason"] and rule["effective"] != rule["requested"]

    def test_what_is_absent_is_an_error_when_strict(self, absent, way):
        result = run(placed(["echo", "ran"], absent, way=way, strict=True), status=125)
        assert result.stdout == "" and "the table" in result.stderr
        memplace("check", absent, status=2)

    def test_strict_lets_a_sound_policy_run(self, where, way):
        assert run(placed(where, write_policy("policy.toml", TABLE), way=way, strict=True)).stderr == ""

    def test_a_rule_that_never_matched_is_listed_and_warned_about(self, where, way):
        policy = write_policy("policy.toml", TABLE, {"name": "misspelt", "function": "make_tabel", "place": "local"})
        result = run(placed(where, policy, way=way, summary="summary.json"))
        assert len(result.messages) == 1 and "misspelt" in result.messages[0]
        assert read_blocks("summary.json") == [1, 0]

    def test_a_static_program_is_reported(self, launch):
        result = run(launch([app("static_program")]))
        assert result.stdout == "done\n" and "static" in result.messages[0].replace("static_program", "")

    def test_a_static_program_is_an_error_when_strict(self):
        assert run(placed([app("static_program")], strict=True), status=125).stdout == ""


class TestSummary:
    def test_fields(self, where, way):
        run(placed(where, write_policy("policy.toml", TABLE), way=way, summary="summary.json"))
        assert json.loads(Path("summary.json").read_text())["version"] == 1
        [rule] = read_rules("summary.json")
        assert (rule["name"], rule["blocks"], rule["bytes"]) == ("the table", 1, 24 * MIB)
        assert "local" in rule["requested"] and "local" in rule["effective"] and not rule["reason"]
        assert sum(rule["pages_by_node"].values()) == pytest.approx(24 * MIB / os.sysconf("SC_PAGESIZE"), rel=0.1)

    def test_pages_are_counted_near_the_peak(self, where):
        policy = write_policy("policy.toml", TABLE)
        run(placed([app("where"), "lifetimes"], policy, summary="summary.json"))
        [rule] = read_rules("summary.json")
        assert sum(rule["pages_by_node"].values()) >= 0.9 * 4 * MIB / os.sysconf("SC_PAGESIZE")

    def test_is_kept_current(self, where, way):
        policy = write_policy("policy.toml", TABLE)
        process = start(placed([app("where"), "waiting"], policy, way=way, summary="summary.json"))
        try:
            assert process.stdout.readline()
            deadline = time.monotonic() + 20
            while not any(rule["pages_by_node"] for rule in rules_so_far("summary.json")[:1]):
                assert time.monotonic() < deadline
                time.sleep(0.05)
            assert read_blocks("summary.json") == [1]
        finally:
            finish(process).expect(0)

    def test_names_stay_text(self, where):
        name = 'a "name" \\ with\ttab, é, %s %p and\na new line'
        run(placed(where, write_policy("policy.toml", TABLE | {"name": name}), summary="summary.json"))
        assert read_rules("summary.json")[0]["name"] == name

    def test_path_expands(self, way):
        variables = {"SLURM_JOB_ID": 77, "SLURM_PROCID": 3, "SLURM_NTASKS": 4, "SLURM_STEP_ID": 0}
        process = start(placed([app("churn")], way=way, summary="%h-%j-%r-%p.json"), env=variables)
        finish(process).expect(0)
        assert os.listdir() == [f"{socket.gethostname()}-77-3-{process.pid}.json"]

    def test_a_family_adds_up_in_one_file_wherever_it_goes(self, way):
        """The parent's own block is below the rule: what comes in the half second before an exec is not counted."""
        policy = write_policy("policy.toml", {"min_size": "12 MiB", "place": "local"})
        run(placed([app("process_family")], Path(policy.name), way=way, summary="summary.json"))
        assert [str(path) for path in Path().rglob("*.json")] == ["summary.json"]
        [rule] = read_rules("summary.json")
        assert (rule["blocks"], rule["bytes"]) == (3, (12 + 13 + 14) * MIB)

    def test_a_script_that_ends_in_exec_loses_nothing(self, where, way):
        script = ["sh", "-c", '"$@"; exec true', "sh", *where]
        policy = write_policy("policy.toml", {**TABLE, "name": 'a "name" like JSON: "}], {\\'})
        result = run(placed(script, policy, way=way, summary="summary.json"))
        [rule] = read_rules("summary.json")
        assert (rule["blocks"], rule["bytes"], result.messages) == (1, 24 * MIB, [])
        assert sum(rule["pages_by_node"].values()) >= 24 * MIB / os.sysconf("SC_PAGESIZE")

    def test_each_process_can_have_its_own(self, where, way):
        policy = write_policy("policy.toml", TABLE)
        run(placed(["sh", "-c", '"$@"; "$@"; true', "sh", *where], policy, way=way, summary="%p.json"))
        assert sorted(read_blocks(path) for path in Path().glob("*.json"))[-2:] == [[1], [1]]

    def test_a_second_run_starts_afresh(self, where, way):
        for _ in range(2):
            run(placed(where, write_policy("policy.toml", TABLE), way=way, summary="summary.json"))
        assert read_blocks("summary.json") == [1]


def test_a_dry_run_tells_what_it_would_place_and_places_nothing(where, way):
    policy = write_policy("policy.toml", TABLE | {"function": "make_other", "lock": True})
    result = run(placed(where, policy, way=way, dry_run=True, summary="summary.json"))
    assert [json.loads(line)["locked_kib"] for line in result.stdout.splitlines()] == [0, 0]
    assert any("the table" in message and "4" in message for message in result.messages)
    assert read_blocks("summary.json") == [1]


def test_an_inner_run_replaces_the_outer_policy(where, way):
    outer, inner = write_policy("outer.toml", TABLE), write_policy("inner.toml", TABLE | {"function": "make_other"})
    script = ["sh", "-c", '"$@"; true', "sh", *placed(where, inner, way=way, summary="inner.json")]
    run(placed(script, outer, way=way, summary="outer.json"))
    assert read_rules("inner.json")[0]["bytes"] == 4 * MIB and read_blocks("outer.json") == [0]


def test_the_tree_can_be_moved(where, tmp_path):
    moved = tmp_path / "moved"
    for product in (MEMPLACE, PRELOAD):
        (moved / product.parent.name).mkdir(parents=True)
        shutil.copy(product, moved / product.parent.name)
    policy, library = write_policy("policy.toml", TABLE), moved / "lib" / PRELOAD.name
    maps = run([moved / "bin/memplace", "run", "--", "cat", "/proc/self/maps"]).stdout
    assert str(library) in maps and str(PRELOAD) not in maps
    run(preloaded(where, [library], MEMPLACE_POLICY=policy, MEMPLACE_SUMMARY="summary.json"))
    assert read_blocks("summary.json") == [1]


class TestThePreloadsLinkage:
    def test_needs_only_libc(self):
        dynamic = run([require_program("readelf", "binutils"), "--dynamic", PRELOAD]).stdout
        needed = re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic)
        assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]

    def test_thread_locals_are_few_and_static(self):
        listing = run([require_program("readelf", "binutils"), "--wide", "--segments", "--dyn-syms", PRELOAD]).stdout
        assert "__tls_get_addr" not in listing
        assert int(re.search(r"TLS(?:\s+\S+){4}\s+(\S+)", listing)[1], 16) <= 256, "they come out of every stack"

    def test_exports(self):
        listing = run([require_program("nm", "binutils"), "-DC", "--defined-only", "-j", PRELOAD]).stdout
        names = {name.partition("@")[0] for name in listing.splitlines()}
        names = {name for name in names if not name.startswith(("memplace_", "MEMPLACE_", "GLIBC_", "IBVERBS_"))}
        aligned, nothrow = ["", ", std::align_val_t"], ", std::nothrow_t const&"
        operators = set()
        for array in ("", "[]"):
            for alignment in aligned:
                operators |= {f"operator new{array}(unsigned long{alignment}{end})" for end in ("", nothrow)}
                forms = [alignment, f", unsigned long{alignment}", alignment + nothrow]
                operators |= {f"operator delete{array}(void*{form})" for form in forms}
        functions = "malloc calloc realloc reallocarray free posix_memalign aligned_alloc memalign valloc pvalloc"
        functions += " malloc_trim mallopt mallinfo mallinfo2"
        process = "_exit _Exit dlclose execv execve execvp pthread_create thrd_create"
        process += " mmap mmap64 munmap mremap shmat shmdt"
        process += " fork __asan_default_options __lsan_default_options __tsan_default_options"
        signals = "sigaction signal __sysv_signal sigprocmask pthread_sigmask sigsuspend ppoll pselect epoll_pwait"
        signals += " sysv_signal bsd_signal ssignal epoll_pwait2 sigaltstack __longjmp_chk setcontext swapcontext"
        signals += " sigset sigignore sighold sigrelse sigpause __sigpause __xpg_sigpause"
        signals += " sigblock sigsetmask siggetmask"
        guards = ROOT / "interposer/entry/guards"
        lists = "".join(file.read_text() for file in guards.glob("*_calls.h"))
        guarded = re.findall(r"(?:\bX\(|(?:TO_LIBC|OLD_STAT|OPENING)\(X, )(?!P?MPI_|name\b)(\w+)[,)]", lists)
        guarded += [f"{name}64" for name in guarded if "xstat" in name] + ["__gmon_start__"]
        guarded += ["__recvfrom_chk", "__ppoll_chk"]
        names = {name for name in names if not name.startswith(("MPI_", "PMPI_"))}
        assert names == {*f"{functions} malloc_usable_size {process} {signals}".split(), *operators, *guarded}
