"""FAISS, numpy and onnxruntime as contenders (see contender.go), and sqlite-vec and LanceDB as stores (see commands.go)."""

import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

TOP = 10
MAX_TOKENS = 256

# Work does its nth operation and returns the answer.
Work = Callable[[int], Any]


def matrix(path: str, width: str) -> Any:
    return np.fromfile(path, dtype="<f4").reshape(-1, int(width))


def with_faiss(rows_path: str, queries_path: str, width: str) -> Work:
    import faiss

    index, queries = faiss.IndexFlatIP(int(width)), matrix(queries_path, width)
    index.add(matrix(rows_path, width))
    return lambda n: index.search(queries[n % len(queries)][None], TOP)[0][0]


def with_numpy(rows_path: str, queries_path: str, width: str) -> Work:
    rows, queries = matrix(rows_path, width), matrix(queries_path, width)

    def search(n: int) -> Any:
        cosines = rows @ queries[n % len(queries)]
        best = np.argpartition(cosines, -TOP)[-TOP:]
        return cosines[best[np.argsort(-cosines[best])]]

    return search


def with_onnx(texts_path: str, model_path: str, tokenizer_path: str) -> Work:
    import onnxruntime
    import tokenizers

    texts = json.loads(Path(texts_path).read_text(encoding="utf-8"))
    editable = tokenizers.Tokenizer.from_file(tokenizer_path)
    editable.padding, editable.truncation = None, tokenizers.Truncation(MAX_TOKENS)
    tokenizer = editable.compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(model_path, options)

    def embed(size: int) -> Any:
        """Embed all texts, in batches of like length, and return the first one's vector."""
        tokens = [tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(texts)), key=lambda i: len(tokens[i]))
        vectors: dict[int, Any] = {}
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            ids = np.zeros((len(batch), len(tokens[batch[-1]])), dtype=np.int64)
            for row, i in enumerate(batch):
                ids[row, : len(tokens[i])] = tokens[i]
            mask = np.sign(ids)  # padding is token 0
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            sums = (session.run(None, inputs)[0] * mask[..., None].astype(np.float32)).sum(axis=1)
            vectors.update(zip(batch, sums / np.linalg.norm(sums, axis=1, keepdims=True)))
        return vectors[0]

    # The peer gets whichever batch size suits it best.
    best = min((1, 4, 16), key=lambda size: seconds_each(lambda _: embed(size), 0))
    return lambda _: embed(best)


def seconds_each(work: Work, at_least: float) -> float:
    start, numbers = time.perf_counter(), count(1)
    while True:
        work(n := next(numbers))
        if (elapsed := time.perf_counter() - start) >= at_least:
            return elapsed / n


class SqliteVec:
    """Exact vector search and FTS5's BM25, fused by reciprocal rank."""

    def __init__(self) -> None:
        import apsw
        import sqlite_vec

        self.connect, self.extension = apsw.Connection, sqlite_vec.loadable_path()

    def open(self, path: str) -> None:
        self.db = self.connect(path)
        self.db.enable_load_extension(True)
        self.db.load_extension(self.extension)

    def build(self, path: str, turns: list[Any], rows: Any) -> None:
        self.open(path)
        with self.db:
            self.db.execute("CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, speaker, text, time UNINDEXED, tokenize = porter)")
            self.db.execute(f"CREATE VIRTUAL TABLE vectors USING vec0(vector float[{rows.shape[1]}])")
            self.db.executemany("INSERT INTO turns VALUES (:id, :speaker, :text, :time)", turns)
            self.db.executemany("INSERT INTO vectors (rowid, vector) VALUES (?, ?)", ((i + 1, row.tobytes()) for i, row in enumerate(rows)))
            self.db.execute("INSERT INTO turns (turns) VALUES ('optimize')")
        self.db.execute("VACUUM")

    def search(self, words: list[str], vector: Any) -> list[str]:
        scores: dict[int, float] = defaultdict(float)
        for query, argument in (
            ("SELECT rowid FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?", " OR ".join(json.dumps(word, ensure_ascii=False) for word in words)),
            ("SELECT rowid FROM vectors WHERE vector MATCH ? AND k = ?", vector.tobytes()),
        ):
            for rank, (row,) in enumerate(self.db.execute(query, (argument, 5 * TOP))):
                scores[row] += 1 / (60 + rank)
        best = sorted(scores, key=lambda row: -scores[row])[:TOP]
        return [self.db.execute("SELECT id, text FROM turns WHERE rowid = ?", (row,)).get[0] for row in best]


class Lance:
    """LanceDB's own hybrid search, with a full-text index and exact vector search."""

    def __init__(self) -> None:
        import lancedb

        self.connect = lancedb.connect

    def open(self, path: str) -> None:
        self.table = self.connect(path).open_table("turns")

    def build(self, path: str, turns: list[Any], rows: Any) -> None:
        import pyarrow
        from lancedb.index import FTS

        texts = pyarrow.Table.from_pylist([{"id": t["id"], "text": f"{t['speaker']}: {t['text']}", "time": t["time"]} for t in turns])
        vectors = pyarrow.FixedSizeListArray.from_arrays(rows.reshape(-1), rows.shape[1])
        self.connect(path).create_table("turns", texts.append_column("vector", vectors)).create_index("text", config=FTS())

    def search(self, words: list[str], vector: Any) -> list[str]:
        found = self.table.search(query_type="hybrid").vector(vector).text(" ".join(words)).limit(TOP)
        return [row["id"] for row in found.to_list()]


def use_store(store: SqliteVec | Lance, step: str, path: str) -> None:
    needles = json.loads(Path("needles.json").read_text(encoding="utf-8"))
    if step == "build":
        turns = json.loads(Path("turns.json").read_text(encoding="utf-8"))
        store.build(path, turns, matrix("rows", str(len(needles[0]["Vector"]))))
        return
    seconds, found, start = [], 0.0, time.perf_counter()
    store.open(path)
    for needle in needles:
        hits = store.search(needle["Words"], np.array(needle["Vector"], dtype="<f4"))
        found += len(set(hits) & set(needle["IDs"])) / len(needle["IDs"])
        seconds.append(time.perf_counter() - start)
        start = time.perf_counter()
    print(json.dumps({"first": seconds[0], "each": float(np.median(seconds[1:])), "recall": found / len(needles)}))


def main() -> None:
    if sys.argv[1] in ("sqlite-vec", "lancedb"):
        use_store(Lance() if sys.argv[1] == "lancedb" else SqliteVec(), *sys.argv[2:])
        return
    engines: dict[str, Callable[[str, str, str], Work]] = {"faiss": with_faiss, "numpy": with_numpy, "onnx": with_onnx}
    work = engines[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(work(0).tolist()), flush=True)
    for line in sys.stdin:
        print(seconds_each(work, float(line)), flush=True)


if __name__ == "__main__":
    main()
