#!/usr/bin/env python3
"""Writes a small Llama model with random F16 weights, in the GGUF format. Usage: make_llama_model.py FILE"""

import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np

WIDTH, HIDDEN, LAYERS, HEADS, WORDS = 512, 1408, 6, 8, 2048
ALIGNMENT = 32
Value = int | float | str


def encode(value: Value) -> bytes:
    if isinstance(value, str):
        return struct.pack("<Q", len(value.encode())) + value.encode()
    return struct.pack("<I" if isinstance(value, int) else "<f", value)


def setting(key: str, value: Value | list[Value]) -> bytes:
    if isinstance(value, list):
        element = {int: 5, float: 6, str: 8}[type(value[0])]
        return encode(key) + struct.pack("<IIQ", 9, element, len(value)) + b"".join(map(encode, value))
    return encode(key) + encode({int: 4, float: 6, str: 8}[type(value)]) + encode(value)


def settings() -> list[bytes]:
    unknown, control, byte, normal = 2, 3, 6, 1
    kinds = {"<unk>": unknown, "<s>": control, "</s>": control} | {f"<0x{code:02X}>": byte for code in range(256)}
    kinds |= {f"\u2581w{number}": normal for number in range(len(kinds), WORDS)}
    return [
        setting("general.architecture", "llama"),
        setting("llama.context_length", 2048),
        setting("llama.embedding_length", WIDTH),
        setting("llama.feed_forward_length", HIDDEN),
        setting("llama.block_count", LAYERS),
        setting("llama.attention.head_count", HEADS),
        setting("llama.attention.layer_norm_rms_epsilon", 1e-5),
        setting("tokenizer.ggml.model", "llama"),
        setting("tokenizer.ggml.tokens", list(kinds)),
        setting("tokenizer.ggml.token_type", list(kinds.values())),
        setting("tokenizer.ggml.scores", [0.0] * WORDS),
    ]


def tensors() -> dict[str, Any]:
    random = np.random.default_rng(1)
    matrices = {"token_embd": (WORDS, WIDTH), "output": (WORDS, WIDTH)}
    norms = ["output_norm"]
    for layer in range(LAYERS):
        norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]
        matrices |= {f"blk.{layer}.attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
        matrices |= {f"blk.{layer}.ffn_{name}": (HIDDEN, WIDTH) for name in ("gate", "up")}
        matrices[f"blk.{layer}.ffn_down"] = (WIDTH, HIDDEN)
    found: dict[str, Any] = {name: np.ones(WIDTH, np.float32) for name in norms}
    return found | {name: random.normal(0, 0.05, shape).astype(np.float16) for name, shape in matrices.items()}


def main() -> None:
    described, weights = settings(), tensors()
    header = b"GGUF" + struct.pack("<IQQ", 3, len(weights), len(described)) + b"".join(described)
    offset = 0
    for name, tensor in weights.items():
        header += encode(f"{name}.weight") + struct.pack(f"<I{tensor.ndim}Q", tensor.ndim, *reversed(tensor.shape))
        header += struct.pack("<IQ", tensor.dtype == np.float16, offset)
        offset += tensor.nbytes  # a multiple of the alignment
    padding = bytes(-len(header) % ALIGNMENT)
    Path(sys.argv[1]).write_bytes(header + padding + b"".join(tensor.tobytes() for tensor in weights.values()))


if __name__ == "__main__":
    main()
