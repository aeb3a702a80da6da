"""The parts of figures.sh that turn output into short tables, time a command or edit docs/results.md."""

import json
import os
import platform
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
PAGE = Path(__file__).parent.parent / "docs/results.md"


def read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8")
    except OSError as error:
        sys.exit(f"figures.py: cannot read {path}: {error.strerror}")


def read_json(path: str) -> Any:
    return json.loads(read(path))


def find(pattern: str, text: str) -> re.Match[str]:
    """Stops the script when an output has changed its form."""
    match = re.search(pattern, text, re.MULTILINE)
    if not match:
        sys.exit(f"figures.py: nothing matches {pattern} in:\n{text}")
    return match


def metric(log: str, unit: str, benchmark: str = "") -> float:
    """A value that a Go benchmark reported."""
    return float(find(rf"^Benchmark\w*{benchmark}\b.*\s([\d.]+) {unit}", log)[1])


def percent(estimate: Any, sign: str = "", decimals: int = 1) -> str:
    """A mean with its interval over questions, as iris prints it."""
    mean, lo, hi = (
        f"{100 * x:{sign}.{decimals}f}"
        for x in (estimate["mean"], estimate["interval"]["lo"], estimate["interval"]["hi"])
    )
    return f"{mean} [{lo}, {hi}]"


def table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print("| " + " | ".join(head) + " |")
    print("|---|" + "--:|" * (len(head) - 1))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")


def rows_of(markdown: str) -> dict[str, dict[str, str]]:
    """Joins the tables that iris printed by their first column, and keeps one interval in a cell."""
    rows: dict[str, dict[str, str]] = {}
    markdown = re.sub(r"\[[^]|]*\] \(", "(", markdown)
    for block in re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE):
        head, _, *lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines())
        head = [f"n {head[i + 1]}" if name == "n" else name for i, name in enumerate(head)]  # it counts the next column
        for name, *cells in lines:
            rows[name] = dict(zip(head[1:], cells, strict=True)) | rows.get(name, {})
    return rows


def columns(corner: str, *names: str) -> None:
    """Keeps the named columns of the tables on standard input. "n F1" is the n before F1."""
    rows = rows_of(sys.stdin.read())
    table([corner, *names], [[label, *(row[name] for name in names)] for label, row in rows.items() if names[0] in row])


def benchmarks() -> None:
    """Turns iris score --summary on its side, with a column for each set."""
    rows = rows_of(sys.stdin.read())
    ours, bm25 = ({name.split(":")[0]: row for name, row in rows.items() if f": {system} " in name} for system in ("evimem", "bm25"))
    if not ours:
        sys.exit("figures.py: the summary must have runs of evimem on several sets")
    measures = [
        ("answerable questions", "n right", ours),
        ("right", "right", ours),
        ("wrong", "wrong", ours),
        ("refused", "refused", ours),
        ("F1", "F1", ours),
        ("unanswerable questions", "n unanswerable", ours),
        ("of these, refused", "of these, refused", ours),
        ("EXACT answers", "n EXACT", ours),
        ("of these, right", "EXACT", ours),
        ("INFERRABLE answers", "n INFERRABLE", ours),
        ("of these, right", "INFERRABLE", ours),
        ("calibration error", "calibration error", ours),
        ("evidence recall@10", "recall@10", ours),
        ("the same for BM25", "recall@10", bm25),
        ("all evidence in 2,500 tokens", "all in 2500 tokens", ours),
        ("the same for BM25", "all in 2500 tokens", bm25),
    ]
    table(["", *ours], [[label, *(runs[data][key] for data in ours)] for label, key, runs in measures])


def speed() -> None:
    """Keeps the smallest and largest searches of bench.sh, and its other rows, without their targets."""
    for line in sys.stdin.read().splitlines():
        if not re.search("10,000 random|real embeddings", line):
            print(re.sub(r"[^|]*\|$", "", line))


def misses(score_file: str) -> None:
    causes = Counter(read_json(score_file)["diagnosis"]["misses"].values())
    table(["cause", "questions"], causes.most_common())


def loop(compare_file: str) -> None:
    table(
        ["recall@20", "n", "one deep search", "the loop", "change"],
        [
            (c["group"], c["score"]["n"], percent(c["baseline"]), percent(c["score"]), percent(c["difference"], "+"))
            for c in read_json(compare_file)["contrasts"]
            if c["metric"] == "recall@20"
        ],
    )


def approximations(int8_file: str, short_file: str) -> None:
    table(
        ["approximation", "measure", "n", "without", "with", "change"],
        [
            (
                name,
                c["metric"],
                c["score"]["n"],
                f"{100 * c['baseline']['mean']:.2f}",
                f"{100 * c['score']['mean']:.2f}",
                percent(c["difference"], "+", 2),
            )
            for name, path in (("8-bit dense layers, against 16", int8_file), ("100 candidates, against all", short_file))
            for c in read_json(path)["contrasts"]
            if c["group"] == OVERALL and c["metric"] in ("recall@10", "F1")
        ],
    )


def mem0(score_file: str) -> None:
    f1 = read_json(score_file)["scores"]["F1"][OVERALL]
    print(f"The answers that MIRIX's authors published for mem0 with a GPT model score an F1 of {percent(f1)} on these five.")


def duration(written: str) -> str:
    """Rounds a duration as Go prints it, such as 1m4.25s."""
    units = {"ms": 1e-3, "m": 60, "s": 1, "µs": 1e-6}
    seconds = sum(float(n) * units[unit] for n, unit in re.findall(r"([\d.]+)(ms|m|s|µs)", written))
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def load(log_file: str) -> None:
    log, rows = read(log_file), []
    for kind in ("adds", "questions"):
        count, median, slowest = find(rf"(\d+) {kind}: median (\S+), 99th percentile (\S+)", log).groups()
        rows.append((kind, count, duration(median), duration(slowest)))
    table(["requests", "served", "median", "99th percentile"], rows)


def page(log_file: str) -> None:
    log = read(log_file)
    steps = {"load it": "load", "list the questions": "list", "search": "search", "open a question": "open"}
    rows = [(f"write the page, of {metric(log, 'MB'):.0f} MB", metric(log, "ns/op") / 1e9)]
    rows += [(name, metric(log, f"ms/{unit}") / 1e3) for name, unit in steps.items()]
    table(["step", "seconds"], [(name, f"{seconds:.2f}") for name, seconds in rows])


def concurrency(log_file: str) -> None:
    one, sixteen = (metric(read(log_file), "ns/op", f"/{n}") / 1e9 for n in (1, 16))
    print(f"The run took {one:.0f} s at `--concurrency 1` and {sixteen:.1f} s at 16, which is {one / sixteen:.1f} times as fast.")


def record(step: str, seconds: str) -> None:
    """Notes at which commit and on which machine a step was taken."""

    def git(*args: str) -> str:
        return subprocess.run(["git", *args], capture_output=True, text=True, check=True).stdout.strip()

    commit = git("rev-parse", "--short", "HEAD")
    if git("status", "--porcelain", "--", ":!docs", ":!README.md"):
        commit += ", changed"
    cached = ", cached" if os.environ.get("KEEP_CACHE") else ""
    rows = {line.split()[1]: line for line in section("provenance")[1].splitlines()[2:]}
    rows[step] = f"| {step} | {commit} | {machine()} | {int(seconds) / 60:.1f}{cached} |"
    place("provenance", "\n".join(["| step | commit | machine | minutes |", "|---|---|---|--:|", *rows.values()]))


def machine() -> str:
    if not Path("/proc/cpuinfo").exists():
        return f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores"
    info = read("/proc/cpuinfo")
    name = re.search(r"^model name\s*: (.*)", info, re.MULTILINE)
    vectors = "AVX-512" if "avx512_vnni" in info else "AVX2" if "avx2" in info else platform.machine()
    return f"{name[1] if name else 'Linux'}, {os.cpu_count()} cores, {vectors}"


def timed(*command: str) -> None:
    start = time.monotonic()
    subprocess.run(command, stdout=sys.stderr, check=True)
    minutes = (time.monotonic() - start) / 60
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    cached = "With the models' outputs cached" if os.environ.get("KEEP_CACHE") else "From nothing but the weights"
    print(f"{cached}, the run took {minutes:.1f} minutes and {gigabytes:.1f} GB at its peak.")


def section(name: str) -> re.Match[str]:
    return find(rf"(?s)<!-- figures: {name} -->\n(.*?)<!-- end -->", read(str(PAGE)))


def place(name: str, text: str = "") -> None:
    """Puts the text, or else standard input, between the markers of that name."""
    text = (text or sys.stdin.read()).strip()
    old = section(name)
    PAGE.write_text(f"{old.string[: old.start(1)]}{text}\n{old.string[old.end(1) :]}", encoding="utf-8")


SUMMARIES = (columns, benchmarks, speed, misses, loop, approximations, mem0, load, page, concurrency)
COMMANDS: dict[str, Callable[..., None]] = {f.__name__: f for f in (*SUMMARIES, timed, record, place)}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](*sys.argv[2:])
