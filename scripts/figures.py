"""The parts of figures.sh that read JSON, time a command or edit the docs."""

import json
import re
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

OVERALL = "1-4 overall"


def load(path: str) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def percent(estimate: Any, sign: str = "") -> str:
    """A mean with its interval over questions, as iris prints it."""
    mean, lo, hi = (
        f"{100 * x:{sign}.1f}"
        for x in (estimate["mean"], estimate["interval"]["lo"], estimate["interval"]["hi"])
    )
    return f"{mean} [{lo}, {hi}]"


def table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print("| " + " | ".join(head) + " |")
    print("|---|" + "--:|" * (len(head) - 1))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")


def targets(score_file: str, time_file: str) -> None:
    summary = load(score_file)
    scores = summary["scores"]
    tiers = {tier["name"]: tier for tier in summary["diagnosis"]["tiers"]}
    rows = [
        ("evidence recall@10", scores["recall@10"][OVERALL]),
        ("gold turns within 2,500 tokens of evidence", scores["recall in 2500 tokens"][OVERALL]),
        ("evidence recall@20, multi-hop", scores["recall@20"]["1 multi-hop"]),
        ("F1, refusals counted as wrong", scores["F1"][OVERALL]),
        ("unanswerable questions refused", scores["refused"]["5 adversarial"]),
        ("answerable questions refused", scores["refused"][OVERALL]),
        ("verdicts that are EXACT", tiers["EXACT"]["share"]),
        ("EXACT with a gold turn among the best five", tiers["EXACT"]["gold_in_top_5"]),
        ("INFERRABLE with a gold turn among the best five", tiers["INFERRABLE"]["gold_in_top_5"]),
    ]
    table(["measure", "n", "percent [95% interval]"], [(name, e["n"], percent(e)) for name, e in rows])
    print("\n" + Path(time_file).read_text(encoding="utf-8").strip())


def misses(score_file: str) -> None:
    causes = Counter(load(score_file)["diagnosis"]["misses"].values())
    table(["cause", "questions"], causes.most_common())


def loop(compare_file: str) -> None:
    table(
        ["recall@20", "n", "one deep search", "the loop", "change"],
        [
            (c["group"], c["score"]["n"], percent(c["baseline"]), percent(c["score"]), percent(c["difference"], "+"))
            for c in load(compare_file)["contrasts"]
            if c["metric"] == "recall@20"
        ],
    )


def timed(*command: str) -> None:
    start = time.monotonic()
    subprocess.run(command, stdout=sys.stderr, check=True)
    minutes = (time.monotonic() - start) / 60
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(f"From nothing but the weights, the run took {minutes:.1f} minutes and {gigabytes:.1f} GB at its peak.")


def place(*pages: str) -> None:
    """Puts each summary between its markers, without its title."""

    def summary(marker: re.Match[str]) -> str:
        text = re.sub(r"\A# .*\n+", "", Path(marker[1]).read_text(encoding="utf-8"))
        return f"<!-- {marker[1]} -->\n{text.strip()}\n<!-- end -->"

    for page in map(Path, pages):
        text = page.read_text(encoding="utf-8")
        placed = re.sub(r"<!-- (results/[\w-]+\.md) -->.*?<!-- end -->", summary, text, flags=re.DOTALL)
        page.write_text(placed, encoding="utf-8")


COMMANDS: dict[str, Callable[..., None]] = {f.__name__: f for f in (targets, misses, loop, timed, place)}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](*sys.argv[2:])
