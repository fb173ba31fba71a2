"""Another user's PyTorch job: reads a kind of work and a number of seconds, and prints its pace.

The pace is batches a second for multiply and upload, and GB/s for trickle and burst.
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
# Both upload 1.3 to 2 GB/s: so many rows of the matrix, so often.
PACED = {"trickle": (512, 0.004), "burst": (8192, 0.1)}


def upload_paced(rows: int, every_s: float, seconds: float) -> float:
    began, copies = time.monotonic(), 0
    while time.monotonic() - began < seconds:
        matrix[:rows].copy_(pinned[:rows], non_blocking=True)
        copies += 1
        time.sleep(max(began + copies * every_s - time.monotonic(), 0))
    return float(copies * pinned[:rows].nbytes / (time.monotonic() - began) / 1e9)


for warm_up in WORK.values():
    warm_up()
torch.cuda.synchronize()
print(0, flush=True)

for line in sys.stdin:
    name, seconds = line.split()
    if name in PACED:
        print(upload_paced(*PACED[name], float(seconds)), flush=True)
        continue
    began, batches = time.monotonic(), 0
    while time.monotonic() - began < float(seconds):
        for _ in range(20):
            WORK[name]()
        torch.cuda.synchronize()
        batches += 1
    print(batches / (time.monotonic() - began), flush=True)
