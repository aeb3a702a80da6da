"""Write the Python models' outputs, against which model/bert is tested.

Needs torch and transformers, and the models in the cache:

    go run ./scripts/fetchmodels -all
    python scripts/bert_reference.py ~/.cache/evimem/models model/bert/testdata
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

Row = dict[str, Any]

E5 = "intfloat/e5-small-v2"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
TINYROBERTA = "deepset/tinyroberta-squad2"
ROBERTA = "deepset/roberta-base-squad2"
DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
GRANITE = "ibm-granite/granite-embedding-107m-multilingual"
MMARCO = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
CHECKER = "google/flan-t5-base"
ADAPTERS = Path(__file__).parent.parent / "model/bert/adapters"
TUNED = {ROBERTA: "reader", CHECKER: "checker"}

AWKWARD = [
    "Odile's ferry didn't leave; they'll wait, I'M sure.",
    "Café naïve Ångström İstanbul ΟΔΟΣ straße",
    "cafe\u0301 and a stray \u0301 mark",
    "  two  spaces,\ttab\r\nnew line   ",
    "no\u00a0break\u2003em\u3000wide\u2028line\u0085next",
    "zero\u200bwidth soft\u00adhyphen nul\x00bell\x07 \ufeffmark \ufffd",
    "$3.50 + 20% = ~4^2 | a_b `c` <d> 1,000 ½ ²",
    "“Curly” \u2018quotes\u2019 — dashes… ¿qué? «oui»",
    "東京で寿司を食べた。我喜欢猫",
    "한국어 문장 ภาษาไทย हिन्दी العربية עברית Привет",
    "🙂 ok👍🏽 👩\u200d🔬 🇫🇷 ❤\ufe0f",
    "ﬁne \uff21\uff22\uff23 ㎏ ™",
    "[SEP] [CLS] [MASK] [UNK] ##ing",
    "https://example.org/a?b=c#d ann@example.org",
    "z" * 101 + " antidisestablishmentarianism",
]
# A Unigram vocabulary holds these as ordinary pieces, which model/bert never matches.
ROBERTA_SPECIALS = "<s> a </s></s> b <mask> <pad> <unk>"

SENTENCES = [
    "Who repaired the lighthouse lamp?",
    "Tobiah rewired the lamp in March, and the café's owner paid him €40 🙂",
    "灯台のランプは三月に修理された。",
]
QUESTION = "Where does Odile keep the spare key?"
PASSAGES = [
    "Odile keeps her spare key under the blue flowerpot by the shed.",
    "The ferry to the island leaves at nine, unless there is fog.",
    "Zoë said 🙂 that Odile hid the key in the crêperie on Quay Street.",
]
# A text is repeated so that it passes every model's limit.
REPEATS = 60
PROMPTS = [
    f"{PASSAGES[0]}\n{QUESTION}",
    f"{PASSAGES[1]}\nDoes the ferry leave at ten? Answer yes or no.",
    "Repeat this: Zoë paid 40 元 at the café 🙂 today",
    "Translate to German: The ferry is late, so we will wait by the shed.",
    # Long enough for every bucket of distance.
    "\n".join([PASSAGES[2], *[PASSAGES[1]] * 8, QUESTION]),
]
REPLIES = ["yes", "no", "under the blue flowerpot", "under the shed", "Zoë 🙂"]


class Model:
    """A cached model and its tokenizer."""

    def __init__(self, cache: Path, name: str, loader: str | None = None) -> None:
        folder = cache / name.replace("/", "--")
        library: Any = transformers
        # AutoTokenizer would rebuild the pipeline from the configured class.
        has_pipeline = (folder / "tokenizer.json").exists()
        kind = (
            library.PreTrainedTokenizerFast if has_pipeline else library.AutoTokenizer
        )
        self.tokenizer = kind.from_pretrained(folder, split_special_tokens=True)
        if loader:
            kind = getattr(library, loader)
            self.network = kind.from_pretrained(folder).float().eval()
        if loader and name in TUNED:
            adapter = load_file(ADAPTERS / f"{TUNED[name]}.safetensors")
            for layer, module in self.network.base_model.named_modules():
                if f"{layer}.up" in adapter:
                    up, down = adapter[f"{layer}.up"], adapter[f"{layer}.down"]
                    module.weight += up.float() @ down.float()

    def run(self, *texts: str, limit: int = 512) -> Any:
        """Return the network's output for one text or a pair."""
        segments = getattr(self.network.config, "type_vocab_size", 0) > 1
        inputs = self.tokenizer(
            *texts,
            truncation=True,
            max_length=limit,
            return_token_type_ids=segments,
            return_tensors="pt",
        )
        return self.network(**inputs)


def rounded(values: Any) -> list[float]:
    return [round(value, 5) for value in values.tolist()]


def byte_offset(text: str, index: int) -> int:
    return len(text[:index].encode())


def tokens(cache: Path) -> Iterator[Row]:
    for name in (E5, TINYROBERTA, ROBERTA, DISTILBERT, MULTILINGUAL):
        tokenizer = Model(cache, name).tokenizer
        for text in AWKWARD + ([] if name == MULTILINGUAL else [ROBERTA_SPECIALS]):
            found = tokenizer(
                text, add_special_tokens=False, return_offsets_mapping=True
            )
            offsets = [
                [byte_offset(text, i) for i in pair] for pair in found["offset_mapping"]
            ]
            yield {
                "model": name,
                "text": text,
                "ids": found["input_ids"],
                "offsets": offsets,
            }


def vectors(cache: Path) -> Iterator[Row]:
    cases = [("query", SENTENCES[0], 1), ("passage", SENTENCES[1], REPEATS)]
    cases += [("passage", text, 1) for text in SENTENCES[1:]]
    for name, limit in ((E5, 512), (MINILM, 256), (MULTILINGUAL, 128), (GRANITE, 512)):
        model = Model(cache, name, "AutoModel")
        for purpose, text, repeats in cases:
            prefix = f"{purpose}: " if name == E5 else ""
            output = model.run(prefix + " ".join([text] * repeats), limit=limit)
            states = output.last_hidden_state[0]
            pooled = states[0] if name == GRANITE else states.mean(0)
            row = {"model": name, "purpose": purpose, "text": text, "repeats": repeats}
            yield row | {"vector": rounded(pooled / pooled.norm())}


def scores(cache: Path) -> Iterator[Row]:
    cases = [(text, 1) for text in PASSAGES] + [(PASSAGES[0], REPEATS)]
    for name in (RERANKER, MMARCO):
        model = Model(cache, name, "AutoModelForSequenceClassification")
        for text, repeats in cases:
            logits = model.run(QUESTION, " ".join([text] * repeats)).logits[0]
            row = {"model": name, "question": QUESTION, "text": text}
            yield row | {"repeats": repeats, "score": rounded(logits)[0]}


def readings(cache: Path) -> Iterator[Row]:
    for name in (TINYROBERTA, ROBERTA, DISTILBERT):
        model = Model(cache, name, "AutoModelForQuestionAnswering")
        for text in PASSAGES:
            output = model.run(QUESTION, text)
            sums = output.start_logits[0][:, None] + output.end_logits[0][None, :]
            found = model.tokenizer(QUESTION, text)
            inside = [i for i, part in enumerate(found.sequence_ids()) if part == 1]
            score, first, last = max(
                (float(sums[i, j]), i, j)
                for i in inside
                for j in inside
                if i <= j < i + 30
            )
            start = found.word_to_chars(
                found.token_to_word(first), sequence_index=1
            ).start
            end = found.word_to_chars(found.token_to_word(last), sequence_index=1).end
            yield {
                "model": name,
                "question": QUESTION,
                "text": text,
                "answer": text[start:end],
                "score": round(score, 5),
                "none": round(float(sums[0, 0]), 5),
            }


def replies(cache: Path) -> Iterator[Row]:
    model = Model(cache, CHECKER, "AutoModelForSeq2SeqLM")
    for text in PROMPTS:
        prompt = model.tokenizer(text, return_tensors="pt")["input_ids"]
        chances = []
        for reply in REPLIES:
            ids = model.tokenizer(reply, return_tensors="pt")["input_ids"]
            logs = model.network(prompt, labels=ids).logits[0].log_softmax(-1)
            chances.append(rounded(logs.gather(1, ids.T)[:, 0]))
        yield {"model": CHECKER, "text": text, "replies": REPLIES, "chances": chances}


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Write reference values for model/bert."
    )
    parser.add_argument("cache", type=Path, help="the folder of downloaded models")
    parser.add_argument("out", type=Path, help="the folder to write to")
    args = parser.parse_args()
    args.out.mkdir(exist_ok=True)
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    for make in (tokens, vectors, scores, readings, replies):
        lines = [
            json.dumps(row, separators=(",", ":")) + "\n" for row in make(args.cache)
        ]
        (args.out / f"{make.__name__}.jsonl").write_text(
            "".join(lines), encoding="utf-8"
        )


if __name__ == "__main__":
    main()
