"""Another user's PyTorch job: reads a kind of work and a number of seconds, and prints its pace.

The pace is batches a second for multiply and upload. A number in place of the kind is the time in
milliseconds between bursts of uploads, 2 GB/s in all, and the pace is then GB/s.
"""

import sys
import time

import torch

matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
pinned = matrix.cpu().pin_memory()
WORK = {
    "multiply": lambda: matrix @ matrix,
    "upload": lambda: matrix.copy_(pinned, non_blocking=True),
}


def upload_paced(every_s: float, seconds: float) -> float:
    rows = round(2e9 * every_s / pinned[0].nbytes)
    began, bursts = time.monotonic(), 0
    while time.monotonic() - began < seconds:
        for first in range(0, rows, len(pinned)):
            matrix[: rows - first].copy_(pinned[: rows - first], non_blocking=True)
        bursts += 1
        time.sleep(max(began + bursts * every_s - time.monotonic(), 0))
    return float(bursts * rows * pinned[0].nbytes / (time.monotonic() - began) / 1e9)


for warm_up in WORK.values():
    warm_up()
torch.cuda.synchronize()
print(0, flush=True)

for line in sys.stdin:
    name, seconds = line.split()
    if name not in WORK:
        print(upload_paced(float(name) / 1e3, float(seconds)), flush=True)
        continue
    began, batches = time.monotonic(), 0
    while time.monotonic() - began < float(seconds):
        for _ in range(20):
            WORK[name]()
        torch.cuda.synchronize()
        batches += 1
    print(batches / (time.monotonic() - began), flush=True)
