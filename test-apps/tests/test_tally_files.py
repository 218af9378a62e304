"""Tally checkpoints: resuming, the stored format, and what a crash or a damaged file leaves."""

import struct
from pathlib import Path

import numpy as np
import pytest

from support.process import run
from support.tally import BINS, Script, Status, assert_estimates, load_results, random_batches

# Five bins after two batches, which scored 1 2 3 4 5 and 3 2 0 0.5 -5.
VERSION_1 = Path(__file__).parent / "data" / "tally-v1.checkpoint"


def test_a_run_resumes_on_any_number_of_servers(flavour):
    batches = random_batches(BINS, 5, 20)
    script, counts = Script(), []
    for done, (servers, batch) in enumerate(zip([2, 3, 0, 1, 2], batches, strict=True)):
        script.open(BINS, servers)
        if done:
            script("compute", "resume", "saved")
        script.batch(batch)
        counts.append(script(0, "batches"))
        script("compute", "checkpoint", "saved")
        script("all", "destroy")
    script.open(BINS, 1)
    for batch in batches:
        script.batch(batch)
    script("compute", "checkpoint", "unbroken")
    script("compute", "write", "unbroken.npy")
    script("all", "destroy")
    script.run(flavour, 4)
    assert [count.answers[0] for count in counts] == ["1", "2", "3", "4", "5"]
    assert Path("saved").read_bytes() == Path("unbroken").read_bytes()
    assert_estimates(load_results("unbroken.npy"), batches)


def test_version_1_opens(flavour):
    Path("old").write_bytes(VERSION_1.read_bytes())
    script = Script()
    script.open(5, 1)
    script("compute", "resume", "old")
    read = script(0, "read", 0, 5)
    script("all", "destroy")
    script.run(flavour, 2)
    assert read.estimates().tolist() == [[2, 2, 1.5, 2.25, 0], [1, 0, 1.5, 1.75, 5]]


def test_a_checkpoint_is_as_the_manual_says(flavour):
    batches = random_batches(7, 2, 3)
    script = Script()
    script.open(7, 2)
    for batch in batches:
        script.batch(batch)
    script("compute", "checkpoint", "saved")
    script("all", "destroy")
    script.run(flavour, 3)

    totals = np.array([batch.totals for batch in batches])
    body = np.stack([totals.sum(axis=0), (totals**2).sum(axis=0)], axis=1).astype("<f8").tobytes()
    odd = 0x9E3779B97F4A7C15
    products = [(word + i * odd) * odd % 2**64 for i, word in enumerate([2, *struct.unpack("<14Q", body)])]
    checksum = sum(product ^ product >> 32 for product in products) % 2**64
    assert Path("saved").read_bytes() == struct.pack("<8s4Q88x", b"MPTALLY\n", 1, 7, 2, checksum) + body


@pytest.mark.parametrize("servers", [0, 2])
def test_a_bad_checkpoint_is_refused_and_leaves_the_tally_empty(flavour, servers):
    good = VERSION_1.read_bytes()

    def changed(offset, byte):
        return good[:offset] + bytes([byte]) + good[offset + 1 :]

    damaged = {
        "is not a tally checkpoint": b"text",
        "has format version 2": changed(8, 2),
        "should hold 5 bins, and holds 4": good[:-1],
        "holds 4 bins, and this tally has 5": changed(16, 4)[:-16],
        "is damaged: its checksum is wrong": changed(24, 3),
        "its checksum is wrong": changed(len(good) - 9, 1),
    }
    script = Script()
    script.open(5, servers)
    script("compute", "resume", "absent").fails(Status.FILE_ERROR, "absent: No such file or directory")
    for number, (cause, content) in enumerate(damaged.items()):
        Path(f"bad-{number}").write_bytes(content)
        script("compute", "resume", f"bad-{number}").fails(Status.FILE_ERROR, cause)
    script("compute", "checkpoint", "absent/saved").fails(Status.FILE_ERROR, "No such file or directory")
    script("compute", "checkpoint", ".").fails(Status.FILE_ERROR, "not a regular file")
    batches = random_batches(5, 2, 3)
    for batch in batches:
        script.batch(batch)
    read = script(0, "read", 0, 5)
    script("all", "destroy")
    script.run(flavour, 3)
    assert_estimates(read.estimates(), batches)


def test_a_failed_write_leaves_the_last_checkpoint_whole(flavour):
    batches = random_batches(BINS, 2, 5)

    def attempt(name, fault=None):
        script = Script(name)
        script.create(BINS, 2)
        if fault:
            script(2, "limit-files", BINS * 8, fault)
        script("servers", "serve")
        if Path("saved").exists():
            script("compute", "resume", "saved")
        script.batch(batches[Path("saved").exists()])
        return script, script("compute", "checkpoint", "saved")

    attempt("first")[0].run(flavour, 3)
    first = Path("saved").read_bytes()

    script, checkpoint = attempt("full-disk", "refuse")
    checkpoint.fails(Status.FILE_ERROR, f"server on rank 2: cannot write {Path.cwd()}/saved.partial: File too large")
    script.run(flavour, 3)
    assert Path("saved").read_bytes() == first
    assert not Path("saved.partial").exists()

    assert run(attempt("crash", "crash")[0].command(flavour, 3), status=None).status != 0
    assert Path("saved.partial").stat().st_size > 0, "the server died in the middle of writing"
    assert Path("saved").read_bytes() == first

    script, _ = attempt("recovery")
    script("compute", "write", "results.npy")
    script.run(flavour, 3)
    assert_estimates(load_results("results.npy"), batches)
    assert not Path("saved.partial").exists()
