"""`memplace model tally`, against the paper by Romano et al., and the program that measures its inputs."""

import csv
import json

import pytest
from pytest import approx

from harness.commands import mpirun
from harness.paths import BUILD
from support.process import memplace, run


def model(line):
    answer = json.loads(memplace("model", "tally", *line.split(), "--format", "json").stdout)
    assert answer["version"] == 1
    return answer


def test_equation_5():
    answer = model("--alpha 1e-6 --beta 1e-9 --rate 1000 --events 20 --bytes 4000")
    assert answer["overhead"] == approx(0.1)


@pytest.mark.parametrize(
    ("flags", "percent"),
    [
        ("--preset intrepid --bytes 0", 0.5634),
        ("--preset intrepid", 6.937),
        ("--preset mira --bytes 0", 0.3623),
        ("--preset mira", 1.597),
        ("--preset mira --events 213", 16.20),  # ten annular regions: "still under 20%"
    ],
)
def test_table_1(flags, percent):
    assert 100 * model(flags)["overhead"] == approx(percent, rel=1e-3)


def test_figure_4_turns_negative():
    overheads = [point["overhead"] for point in model("--preset mira --accumulate 50e-9 --bytes 240..15360")["points"]]
    assert overheads == sorted(overheads, reverse=True)
    assert [overhead < 0 for overhead in overheads] == [False] * 3 + [True] * 4
    assert overheads[-1] == approx(-0.03516, rel=1e-3)


def test_equations_4_8_and_10():
    run = "--alpha 1e-6 --beta 1e-9 --rate 1000 --events 20 --bytes 4000 --ratio 3"
    assert model(run)["time_ratio"] == approx(4 / 3 * 1.1)
    assert model(f"{run} --accumulate 62.5e-9")["time_ratio"] == approx(4 / 3 * 1.1 / 1.25)
    assert model(f"{run} --accumulate 62.5e-9 --non-blocking")["overhead"] == approx(-0.2)
    assert model(f"{run} --non-blocking")["overhead"] == 0
    assert model(f"{run} --packing 4")["overhead"] == approx(0.085)


def test_servers_cover_both_memory_and_load():
    run = "--alpha 1e-6 --beta 1e-9 --rate 1000 --events 20 --bytes 4000 --non-blocking --host-memory 100GB"
    few, many = model(f"{run} --tally-size 1001GB --compute-ranks 22,1001")["points"]
    assert (few["servers_for_memory"], few["servers_for_load"], few["servers"]) == (11, 5, 11)
    assert (few["server_load"], few["time_ratio"]) == approx((0.2, 1.5))
    assert many["servers"] == 201
    assert model(f"{run} --bins 12500000000 --servers-per-host 2")["servers"] == 6


def test_overloaded_servers_are_pointed_out():
    assert "senders wait" in memplace("model", "tally", "--preset", "intrepid", "--ratio", 16).stderr
    assert memplace("model", "tally", "--preset", "intrepid", "--ratio", 15).stderr == ""


def test_sweeps_as_csv_and_text():
    sweep = ["model", "tally", "--preset", "mira", "--events", "21,213", "--bytes", "240..1000"]
    rows = list(csv.DictReader(memplace(*sweep, "--format", "csv").stdout.splitlines()))
    assert [(row["events"], row["bytes"]) for row in rows] == [
        (events, size) for events in ("21", "213") for size in ("240", "480", "960", "1000")
    ]
    header, *lines = memplace(*sweep).stdout.splitlines()
    assert header.split() == list(rows[0])
    shown = [float(line.split()[-1].removesuffix("%")) for line in lines]
    assert shown == approx([100 * float(row["overhead"]) for row in rows], rel=1e-3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--alpha 1e-6", "--beta is missing"),
        ("--preset mera", 'did you mean "mira"?'),
        ("--preset mira --rate 0", "--rate must be above 0"),
        ("--preset mira --alpha=-1", "--alpha must be 0 or more"),
        ("--preset mira --bytes nan", '--bytes: "nan" is not a number'),
        ("--preset mira --bytes 1,", '--bytes: "" is not a number'),
        ("--preset mira --bytes 0..8", "must start above 0"),
        ("--preset mira --compute-ranks 1.5", "whole number"),
        ("--preset mira --compute-ranks 4 --ratio 2", "not both"),
        ("--preset mira --tally-size 1T", "--host-memory goes together"),
        ("--preset mira --tally-size 1T --host-memory 0", "above 0"),
        ("--preset mira --bins=-5 --host-memory 1G", "--bins is negative"),
        ("--preset mira --alpha 1e300 --events 1e300", "overflows"),
        ("--preset mira --alpha 1e-300..1 --beta 1e-300..1", "more than 100,000 points"),
    ],
)
def test_bad_input_is_named(flags, cause):
    assert cause in memplace("model", "tally", *flags.split(), status=2).stderr


def test_measured_network_feeds_the_model(flavour):
    program = BUILD / "bin" / f"memplace-network-{flavour}"
    network = json.loads(run(mpirun(flavour, 2, [program, "--json"]), timeout=300).stdout)
    assert network["same_host"]
    ratios = [(network["alpha"] + network["beta"] * point["bytes"]) / point["seconds"] for point in network["one_way"]]
    assert min(ratios) <= 1.001 and max(ratios) >= 0.999, "the line passes between the measurements"
    assert model(f"--preset mira --alpha {network['alpha']} --beta {network['beta']}")["overhead"] > 0
    assert "mpirun -n 2" in run(mpirun(flavour, 1, [program]), status=2).stderr
