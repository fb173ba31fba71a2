#!/usr/bin/env python3
"""A small training loop with the commonest mistake in it, and the same loop mended.

    bwscope trace -- python3 examples/train.py
    bwscope trace -- python3 examples/train.py --mended
"""

import argparse
import time

import torch

WIDTH, LAYERS, ROWS = 8192, 10, 2352


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mended", action="store_true", help="keep the batches in pinned memory")
    parser.add_argument("--seconds", type=float, default=10)
    given = parser.parse_args()

    saved = torch.eye(WIDTH, dtype=torch.bfloat16)
    weights = [saved.cuda().requires_grad_() for _ in range(LAYERS)]
    optimiser = torch.optim.SGD(weights, lr=1e-3)
    batches = [torch.randn(ROWS, WIDTH, pin_memory=given.mended) for _ in range(4)]

    def step(batch: torch.Tensor) -> float:
        values = batch.to("cuda", non_blocking=given.mended).bfloat16()
        for weight in weights:
            values = torch.relu(values @ weight)
        loss = values.float().square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return float(loss.item())

    for batch in batches:
        step(batch)
    began, steps = time.monotonic(), 0
    while time.monotonic() - began < given.seconds:
        loss = step(batches[steps % len(batches)])
        steps += 1
        if steps % 50 == 0:
            print(f"step {steps}: loss {loss:.4f}")
    print(f"{1e3 * (time.monotonic() - began) / steps:.3f} ms a step")


if __name__ == "__main__":
    main()
