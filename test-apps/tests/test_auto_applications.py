"""Programs that memplace was not built against read locally on two sockets, under their own advice or under --auto."""

import random
import re
from dataclasses import replace

import pytest

from benchmarks.applications import APPLICATIONS
from harness.commands import placed, profiled, with_variables
from harness.locality import Job, command_for, outcomes_in
from harness.policies import PRETEND_AUTO, read_rules, write_policy
from support.guest import run_in_guest
from support.llama import completion, make_model
from support.needs import app, require_program
from support.process import memplace, run
from support.reports import machine_file
from support.steering import ONE_ON_EACH_SOCKET


def watch(jobs, folder):
    command = command_for(list(jobs.values()), folder / "jobs.json")
    outcomes = outcomes_in(run_in_guest({"watch": command}, folder, timeout=3000)["watch"].expect(0).stdout)
    for name, outcome in zip(jobs, outcomes, strict=True):
        print(name, replace(outcome, output=""))
    return dict(zip(jobs, outcomes, strict=True))


def job(command, program, *, variables=None, **keys):
    command = with_variables({**(variables or {}), **ONE_ON_EACH_SOCKET}, command)
    return Job(str(app("watch-reads")), command, program, threads=2, **keys)


def test_par2_whose_buffer_one_thread_clears(tmp_path):
    """Its static loop gives each thread one half of the 16 MiB of recovery blocks. The other reads that count
    are of a table of 384 KiB, which stays in the caches and on one node."""
    require_program("par2")
    (tmp_path / "data").write_bytes(random.Random(1).randbytes(32 << 20))

    def par2(name):
        return ["par2", "create", "-q", "-q", "-t2", "-s32000", "-c512", "-n1", f"{name}.par2", "data"]

    run(with_variables({"OMP_WAIT_POLICY": "passive"}, profiled(par2("profiled"), "profile", access=True)))
    memplace("advise", "profile", "--machine", machine_file(2), "-o", "policy.toml")
    commands = {
        "built-in": placed(par2("built-in")),
        "advised": placed(par2("advised"), tmp_path / "policy.toml", summary="advised.json"),
        "auto": placed(par2("auto"), auto=True, summary="auto.json"),
    }
    keys = {"built-in": {"settle": 1, "finish": False}}
    jobs = {
        name: job(line, "par2", reads=500, placed_only=True, **keys.get(name, {"settle": 10}))
        for name, line in commands.items()
    }
    outcomes = watch(jobs, tmp_path)
    assert all(min(outcome.by_node.get(node, 0) for node in "01") >= 500 for outcome in outcomes.values())
    assert outcomes["built-in"].share < 0.7
    for name in ("advised", "auto"):
        assert outcomes[name].share >= 0.75, "about a fifth of the reads are of the table, and half of those remote"
        assert read_rules(f"{name}.json")[0]["local_share"] >= 0.9
        [made], [expected] = tmp_path.glob(f"{name}.vol*"), tmp_path.glob("profiled.vol*")
        assert made.read_bytes() == expected.read_bytes()


def test_openmc(tmp_path):
    [openmc] = [application for application in APPLICATIONS if application.name == "OpenMC tables"]
    program = openmc.find()
    if program is None:
        pytest.skip(f"needs openmc: {openmc.source}")
    command = [*openmc.prepare(program, tmp_path), "-n", "14000"]
    expected = openmc.run(command, tmp_path)[1]
    automatic = placed(command, auto=True, summary="summary.json")
    jobs = {"auto": job(automatic, "openmc", variables=openmc.environment, settle=150, reads=200, placed_only=True)}
    outcome = watch(jobs, tmp_path)["auto"]
    assert (outcome.status, re.findall(openmc.result, outcome.output, re.MULTILINE)) == (0, expected)
    assert min(outcome.by_node.get(node, 0) for node in "01") >= 200
    assert outcome.share >= 0.9, read_rules("summary.json")


def test_llama_reads_its_weights_locally(tmp_path):
    """Its other reads are of buffers that both threads write, which no placement makes local."""
    model = make_model(tmp_path, "f16")
    model.chmod(0o444)  # the guest sees the folder through a file system that may offer no leases
    automatic = placed(completion(model, -1), auto=True, summary="summary.json")
    jobs = {"auto": job(automatic, "llama-completion", settle=60, reads=200, placed_only=True, finish=False)}
    outcome = watch(jobs, tmp_path)["auto"]
    assert min(outcome.by_node.get(node, 0) for node in "01") >= 200
    assert read_rules("summary.json")[0]["replicas"]["local_share"] >= 0.9


def test_llama_gives_the_same_tokens(tmp_path):
    variables = {"OMP_WAIT_POLICY": "passive", "OMP_PROC_BIND": "spread"}
    command = with_variables(variables, completion(make_model(tmp_path, "f16"), 1000))
    result = run(placed(command, write_policy("policy.toml", PRETEND_AUTO), summary="summary.json"), timeout=900)
    assert (result.stdout, result.messages) == (run(command, timeout=900).stdout, [])
    assert read_rules("summary.json")[0]["replicas"]["steered_share"] > 0.5
