"""Tune the default reader or checker to chats, and write its adapter for model/bert.

Needs torch and transformers, and the models in the cache. `scripts/fit lessons`
writes the lessons; docs/architecture.md has the commands.
"""

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

Lesson = dict[str, Any]
Tensor = Any

RANK, BATCH, MOST_SPAN_TOKENS, MOST_REPLIES = 8, 8, 30, 3
# The lowest layers are left as they are, which saves a tenth of the time.
FIRST_LAYER = 2
# Bounds one lesson's loss, since some labels are wrong.
MOST_LOSS = 9.0
# Without AVX-512, bfloat16 is emulated and far slower than float32.
WIDE = torch.backends.cpu.get_cpu_capability() == "AVX512"
FLOATS = torch.bfloat16 if WIDE else torch.float32


class Adapted(torch.nn.Module):  # type: ignore[misc,unused-ignore]
    """A frozen dense layer, plus the product of two thin matrices that learn."""

    weight = None  # T5 looks for one

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer
        down = torch.randn(RANK, layer.in_features) / layer.in_features**0.5
        self.down = torch.nn.Parameter(down)
        self.up = torch.nn.Parameter(torch.zeros(layer.out_features, RANK))

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        thin = rows @ self.down.to(x.dtype).T
        out = self.layer(rows).addmm_(thin, self.up.to(x.dtype).T)
        return out.unflatten(0, x.shape[:-1])


def load(kind: Any, folder: Path, tuned: Callable[[str], bool]) -> Any:
    """Return the network, with adapters on the dense layers whose names are chosen."""
    network = kind.from_pretrained(folder, attn_implementation="eager")
    network.to(FLOATS).eval().requires_grad_(False)
    for name, module in list(network.named_modules()):
        if isinstance(module, torch.nn.Linear) and tuned(name):
            network.set_submodule(name, Adapted(module))
        elif name.endswith(".act"):  # T5's own is slow, and model/bert uses this one
            network.set_submodule(name, torch.nn.GELU())
        elif name.endswith("layer_norm"):  # the same sum as T5's, in one step
            norm = torch.nn.RMSNorm(len(module.weight), module.variance_epsilon)
            norm.weight = module.weight
            network.set_submodule(name, norm)
    return network


def in_upper_encoder(name: str) -> bool:
    _, found, rest = name.partition("encoder.")
    return bool(found) and int(rest.split(".")[1]) >= FIRST_LAYER


def padded(rows: list[list[int]], filler: int) -> Tensor:
    """Few lengths mean few kernels to compile."""
    length = -(-max(map(len, rows)) // 8) * 8
    return torch.tensor([row + [filler] * (length - len(row)) for row in rows])


class Reader:
    """Learns one softmax over "no answer" and every span within a line."""

    name, rate = "deepset--roberta-base-squad2", 1e-3

    def __init__(self, folder: Path) -> None:
        kind = transformers.AutoModelForQuestionAnswering
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.network = load(kind, folder, in_upper_encoder)
        self.network.qa_outputs.float()

    def prepare(self, lesson: Lesson) -> Lesson:
        text = lesson["passage"]
        found = self.tokenizer(
            lesson["question"], text, return_offsets_mapping=True, truncation=True
        )
        places = {
            i: at
            for i, at in enumerate(found["offset_mapping"])
            if found.sequence_ids()[i] == 1 and text[at[0] : at[1]].strip()
        }
        lines = [0] + [-1] * (len(found["input_ids"]) - 1)
        for i, (start, _) in places.items():
            lines[i] = 1 + text.count("\n", 0, start)
        spans = set()
        for span in lesson["spans"] or []:
            start, end = (len(text.encode()[:at].decode()) for at in span)
            if inside := [
                i for i, at in places.items() if at[0] < end and at[1] > start
            ]:
                spans.add((inside[0], inside[-1]))
        return {"ids": found["input_ids"], "lines": lines, "spans": spans or {(0, 0)}}

    def chances(self, batch: list[Lesson]) -> list[Tensor]:
        """Return the log of each lesson's chance of a right answer."""
        ids = padded([e["ids"] for e in batch], self.tokenizer.pad_token_id)
        lines = padded([e["lines"] for e in batch], -1)
        seen = ids != self.tokenizer.pad_token_id
        states = self.network.roberta(ids, attention_mask=seen).last_hidden_state
        starts, ends = self.network.qa_outputs(states.float()).unbind(-1)
        band = torch.ones(ids.shape[1], ids.shape[1]).triu().tril(MOST_SPAN_TOKENS - 1)
        allowed = (lines[:, :, None] == lines[:, None]) & (lines[:, None] >= 0)
        scores = starts[:, :, None] + ends[:, None]
        scores = scores.masked_fill(~(allowed & band.bool()), -1e4)
        return [
            torch.stack([each[span] for span in e["spans"]]).logsumexp(0) - total
            for e, each, total in zip(
                batch, scores, scores.logsumexp((1, 2)), strict=True
            )
        ]


class Checker:
    """Learns to give any of the right replies."""

    name, rate = "google--flan-t5-base", 2e-3

    def __init__(self, folder: Path) -> None:
        looks = ("EncDecAttention.q", "EncDecAttention.o")
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.network = load(
            transformers.T5ForConditionalGeneration,
            folder,
            lambda name: in_upper_encoder(name) or name.endswith(looks),
        )

    def prepare(self, lesson: Lesson) -> Lesson:
        """The replies stand in one row, and a mask keeps them apart."""
        replies = self.tokenizer(lesson["replies"][:MOST_REPLIES])["input_ids"]
        return {
            "ids": self.tokenizer(lesson["prompt"], truncation=True)["input_ids"],
            "given": [token for reply in replies for token in [0, *reply[:-1]]],
            "wanted": [token for reply in replies for token in reply],
            "reply": [n for n, reply in enumerate(replies) for _ in reply],
        }

    def chances(self, batch: list[Lesson]) -> list[Tensor]:
        """Return the log of each lesson's chance of a right reply."""
        ids, given, wanted = (
            padded([e[key] for e in batch], 0) for key in ("ids", "given", "wanted")
        )
        reply = padded([e["reply"] for e in batch], -1)
        seen = (reply[:, :, None] == reply[:, None]).tril()
        logits = self.network(
            input_ids=ids,
            attention_mask=ids != 0,
            decoder_input_ids=given,
            decoder_attention_mask=(~seen * -1e9).to(FLOATS)[:, None],
            use_cache=False,
        ).logits
        logs = logits.float().log_softmax(-1).gather(2, wanted[:, :, None])[:, :, 0]
        return [
            torch.stack([row[of == n].sum() for n in range(of.max() + 1)]).logsumexp(0)
            for row, of in zip(logs, reply, strict=True)
        ]


def batches(lessons: list[Lesson]) -> list[list[Lesson]]:
    """Shuffle the lessons into batches of about one length each."""
    lessons, run = random.sample(lessons, len(lessons)), 40 * BATCH
    for at in range(0, len(lessons), run):
        lessons[at : at + run] = sorted(
            lessons[at : at + run], key=lambda e: len(e["ids"])
        )
    each = [lessons[at : at + BATCH] for at in range(0, len(lessons), BATCH)]
    return random.sample(each, len(each))


def tune(model: Reader | Checker, lessons: list[Lesson]) -> dict[str, Tensor]:
    """Go through the lessons once, and return the adapter."""
    learning = {n: p for n, p in model.network.named_parameters() if p.requires_grad}
    optimiser = torch.optim.AdamW(learning.values(), fused=True)
    steps, losses = batches([model.prepare(lesson) for lesson in lessons]), []
    for step, batch in enumerate(steps):
        warmth, left = (step + 1) / 30, 1 - step / len(steps)
        optimiser.param_groups[0]["lr"] = model.rate * min(warmth, left)
        chances = torch.stack(model.chances(batch))
        loss = -chances.logaddexp(torch.tensor(-MOST_LOSS)).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learning.values(), 1)
        optimiser.step()
        losses.append(loss.item())
        if len(losses) % 50 == 0:
            print(
                f"{step + 1} of {len(steps)}: {sum(losses[-50:]) / 50:.2f}", flush=True
            )
    return {n.removeprefix("roberta."): p.detach().half() for n, p in learning.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Tune a model to chats.")
    parser.add_argument("role", choices=["reader", "checker"])
    parser.add_argument("lessons", type=Path, help="the output of scripts/fit lessons")
    parser.add_argument("cache", type=Path, help="the folder of downloaded models")
    parser.add_argument("--out", type=Path, default=Path("model/bert/adapters"))
    args = parser.parse_args()
    random.seed(1)
    torch.manual_seed(1)
    lessons = [json.loads(line) for line in args.lessons.read_bytes().splitlines()]
    kind = Reader if args.role == "reader" else Checker
    adapter = tune(kind(args.cache / kind.name), lessons)
    save_file(adapter, args.out / f"{args.role}.safetensors")


if __name__ == "__main__":
    main()
