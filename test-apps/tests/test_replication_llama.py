"""llama.cpp as conda-forge installs it reads its mapped weights from each thread's own socket, under one rule."""

import pytest

from harness.commands import placed, with_variables
from harness.locality import Job, command_for, outcomes_in
from harness.policies import read_rules, write_policy
from support.guest import run_in_guest
from support.llama import MODELS, completion, make_model
from support.needs import app
from support.process import run
from support.steering import ONE_ON_EACH_SOCKET, on_x86_64

pytestmark = on_x86_64

WEIGHTS = {"mapped_file": "*.gguf", "place": "replicate"}
SETTLING = 15  # seconds of each thread
READS = 100


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    return {kind: make_model(folder, kind) for kind in MODELS}


@pytest.fixture(scope="module")
def outcomes(models):
    folder = models["f16"].parent
    policy = write_policy(folder / "policy.toml", WEIGHTS)
    jobs = []
    for model in models.values():
        model.chmod(0o444)  # the guest sees the folder through a file system that may offer no leases
        command = with_variables(ONE_ON_EACH_SOCKET, placed(completion(model, -1), policy))
        keys = {"threads": 2, "settle": SETTLING, "reads": READS, "placed_only": True, "finish": False}
        jobs.append(Job(str(app("watch-reads")), command, "llama-completion", **keys))
    result = run_in_guest({"watch": command_for(jobs, folder / "jobs.json")}, folder, timeout=1500)["watch"]
    return dict(zip(models, outcomes_in(result.expect(0).stdout), strict=True))


@pytest.mark.parametrize("kind", MODELS)
def test_weight_reads_are_local_in_the_guest(outcomes, kind):
    outcome = outcomes[kind]
    print(outcome)
    assert min(outcome.by_node.get(node, 0) for node in "01") >= READS
    assert outcome.share >= 0.9
    assert "memplace:" not in outcome.output


@pytest.mark.parametrize("kind", MODELS)
def test_the_tokens_are_those_of_a_plain_run(models, kind):
    command = with_variables({"OMP_WAIT_POLICY": "passive"}, completion(models[kind], 150))
    policy = write_policy("policy.toml", WEIGHTS | {"copies": 2})
    result = run(placed(command, policy, summary="summary.json"), timeout=900)
    assert (result.stdout, result.messages) == (run(command, timeout=900).stdout, [])
    assert read_rules("summary.json")[0]["replicas"]["steered_share"] > 0.5
