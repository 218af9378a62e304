"""llama.cpp from conda-forge, and two small models for it."""

import sys

from harness.conda import conda_python
from harness.paths import ROOT
from support.needs import require_program
from support.process import run

MODELS = ["f16", "q8_0"]


def llama_program(name):
    require_program("micromamba", "micromamba, from conda-forge")
    return conda_python("llama", "python", "llama.cpp=*=cpu*").with_name(name)


def make_model(folder, kind):
    model = folder / f"{kind}.gguf"
    if kind == "f16":
        run([sys.executable, ROOT / "test-apps/applications/make_llama_model.py", model])
    else:
        run([llama_program("llama-quantize"), make_model(folder, "f16"), model, kind])
    return model


def completion(model, tokens):
    """With two threads, and always the same tokens. -1 of them go on for ever."""
    options = ["--ctx-size", 2048, "--threads", 2, "--ignore-eos", "--no-conversation", "--temp", 0, "--no-warmup"]
    return [llama_program("llama-completion"), "--model", model, "--prompt", "w300", "--predict", tokens, *options]
