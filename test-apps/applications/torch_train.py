"""torch_train.py [STEPS]: trains a small transformer in PyTorch, on tokens that a large frozen table embeds."""

import sys

import torch
from torch import nn

torch.manual_seed(0)
embeddings = torch.randn(65536, 256)
layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
model = nn.Sequential(nn.TransformerEncoder(layer, 2), nn.Linear(256, 16))
optimiser = torch.optim.Adam(model.parameters())


def step() -> float:
    tokens = torch.randint(len(embeddings), (16, 64))
    loss = nn.functional.cross_entropy(model(embeddings[tokens]).transpose(1, 2), tokens % 16)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return float(loss.item())


losses = [step() for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 60)]
print(f"{losses[-1]:.4f}")
