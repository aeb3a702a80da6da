"""Checks that a real server answered a run in each of the given roles: served.py FOLDER ROLE,ROLE."""

import json
import sys
from pathlib import Path


def main(folder: str, roles: str) -> None:
    [record] = Path(folder).glob("*/run.json")
    usage = json.loads(record.read_text(encoding="utf-8"))["usage"]
    calls = {row["role"]: row["calls"] for row in usage if row["calls"] and not row.get("estimated_calls")}
    lines = record.with_name("answers.jsonl").read_text(encoding="utf-8").splitlines()
    errors = [error for line in lines if (error := json.loads(line).get("error"))]
    print(f"{folder}: calls {calls}; {len(errors)} of {len(lines)} questions failed")
    faults = [f"no call in the role {role}" for role in roles.split(",") if role not in calls]
    faults += [error for error in errors if "unreadable reply" not in error]
    if len(errors) == len(lines):
        faults.append("no question was answered")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main(*sys.argv[1:])
