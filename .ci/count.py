#!/usr/bin/env python3
"""Print the totals of a CI run: count.py 'FAILED CHECK...' [TESTLOG.json...]."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def cases(output: str, result: str) -> Counter[str]:
    """Count one test program's TAP cases, or the program itself where they do not tell."""
    found: Counter[str] = Counter()
    for verdict, rest in re.findall(r"^(ok|not ok)\b(.*)", output, re.MULTILINE):
        if re.search(r"#\s*skip", rest, re.IGNORECASE):
            found["skipped"] += 1
        else:
            found["passed" if verdict == "ok" else "failed"] += 1
    if result not in ("OK", "SKIP"):
        # A crash, a time-out or a sanitizer's report at exit fails no case of its own.
        found["failed"] = max(found["failed"], 1)
    elif not found:
        found["passed" if result == "OK" else "skipped"] = 1
    return found


def main() -> int:
    failed_checks = sys.argv[1].split()
    total: Counter[str] = Counter()
    for log in sys.argv[2:]:
        for line in Path(log).read_text(encoding="utf-8").splitlines():
            test = json.loads(line)
            total += cases(test.get("stdout") or "", test["result"])
    if failed_checks:
        print("failed checks:", ", ".join(failed_checks))
    failed = max(total["failed"], len(failed_checks))
    print(f"{total['passed']} passed, {failed} failed, {total['skipped']} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
