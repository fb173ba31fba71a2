"""Another user's PyTorch job: reads 'multiply SECONDS' or 'upload SECONDS', prints its pace."""

import sys
import time

import torch

matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
pinned = matrix.cpu().pin_memory()
WORK = {
    "multiply": lambda: matrix @ matrix,
    "upload": lambda: matrix.copy_(pinned, non_blocking=True),
}
for warm_up in WORK.values():
    warm_up()
torch.cuda.synchronize()
print(0, flush=True)

for line in sys.stdin:
    name, seconds = line.split()
    began, batches = time.monotonic(), 0
    while time.monotonic() - began < float(seconds):
        for _ in range(20):
            WORK[name]()
        torch.cuda.synchronize()
        batches += 1
    print(batches / (time.monotonic() - began), flush=True)
