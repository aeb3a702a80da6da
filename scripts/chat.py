"""Measures the loop, its first round alone, one pass with no verdict and the no-key reader on fixed samples, as a step of figures.sh.

    SERVED="FLAGS THAT NAME THE MODEL" chat.py IRIS LOCOMO [SET...]

It works in the current folder. The first round's replies are the loop's, from the cache.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import mean
from typing import Any

EVERYDAY = Path(__file__).parent.parent / "bench/questions/everyday"


def lines(text: str) -> list[Any]:
    return [json.loads(line) for line in text.split("\n") if line]


def everyday(_: str) -> list[str]:
    """Every sixth question."""
    questions = lines((EVERYDAY / "held-out.questions.jsonl").read_text(encoding="utf-8"))
    Path("sample.jsonl").write_text("".join(json.dumps(q) + "\n" for q in questions[::6]), encoding="utf-8")
    return ["--data", str(EVERYDAY / "held-out.turns.jsonl"), "--questions", "sample.jsonl"]


def locomo(path: str) -> list[str]:
    """Every thirtieth question. The file lists them by category, so this keeps the mix."""
    samples = json.loads(Path(path).read_text(encoding="utf-8"))
    skip = 0
    for sample in samples:
        sample["qa"], skip = sample["qa"][skip::30], (skip - len(sample["qa"])) % 30
    Path("sample.json").write_text(json.dumps(samples), encoding="utf-8")
    return ["--data", "sample.json"]


def measure(iris: str, folder: str, data: list[str], flags: list[str]) -> list[object]:
    subprocess.run([iris, "run", *data, *flags, "--output-dir", folder], stdout=sys.stderr, check=False)  # a failed question counts as wrong
    [run] = (path.parent for path in Path(folder).glob("*/run.json"))

    def score(*how: str) -> str:
        return subprocess.run([iris, "score", str(run), *data, *how], stdout=subprocess.PIPE, text=True, check=True).stdout

    scored = lines(score("--jsonl"))
    [summary] = json.loads(score("--summary", "--json"))["summaries"]
    refused = {a["question_id"]: a["abstained"] for a in lines((run / "answers.jsonl").read_text(encoding="utf-8"))}
    usage = [u for d in lines((run / "details.jsonl").read_text(encoding="utf-8")) for u in d.get("usage", []) if u["role"] != "embed"]
    shares = [
        *(summary[key]["mean"] for key in ("right", "wrong", "refused", "unanswerable_refused")),
        mean(not s["correct"] and not refused[s["question_id"]] for s in scored),
        mean(bool(s["correct"]) for s in scored),
    ]
    tiers = [summary["right_by_tier"].get(tier) for tier in ("EXACT", "INFERRABLE")]
    return [
        *(f"{100 * share:.1f}" for share in shares),
        *(f"{tier['mean'] * tier['n']:.0f} of {tier['n']}" if tier else "" for tier in tiers),
        f"{mean(s.get('input_tokens') or 0 for s in scored):,.0f}",
        f"{sum(u['calls'] + u['cached_calls'] for u in usage) / len(scored):.2f}",
    ]


def main(iris: str, locomo_file: str, *chosen: str) -> None:
    served = [*os.environ["SERVED"].split(), "--role-model", "extract=local", "--concurrency", "1"]
    ways = {
        "the loop": served,
        "its first round": [*served, "--max-iterations", "1"],
        "one pass": [*served, "--single-pass", "--context-tokens", "500"],
        "no key": ["--provider", "local"],
    }
    print("| sample | way | right | wrong | refused | unanswerable, refused | wrong, of all | right or rightly refused", end=" ")
    print("| EXACT, right | INFERRABLE, right | prompt tokens | calls |")
    print("|---|---|" + "--:|" * 10)
    for name, sample in {"everyday-held-out": everyday, "LoCoMo": locomo}.items():
        if name in chosen or not chosen:
            data = sample(locomo_file)
            for way, flags in ways.items():
                print("| " + " | ".join(map(str, [name, way, *measure(iris, f"{name} {way}", data, flags)])) + " |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
