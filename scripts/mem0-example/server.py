"""Serve the mem0ai package at POST /memories and POST /search, for `--system external`.

Usage: server.py FOLDER [PORT]

It stores messages as they are (no chat model), embeds them in process and
listens on loopback. Its one download is the embedder, from the model hub.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

EMBEDDER, WIDTH = "Xenova/all-MiniLM-L6-v2", 384
MAX_BODY = 16 << 20


def open_memory(folder: Path) -> Any:
    # These are read when the packages are imported.
    os.environ.update(MEM0_TELEMETRY="false", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", MEM0_DIR=str(folder))
    os.environ.setdefault("FASTEMBED_CACHE_PATH", str(Path.home() / ".cache" / "fastembed"))
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from fastembed.sparse.bm25 import Bm25
    from mem0 import Memory

    TextEmbedding.add_custom_model(EMBEDDER, PoolingType.MEAN, True, ModelSource(hf=EMBEDDER), WIDTH)
    vectors = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": WIDTH}
    memory = Memory.from_config({
        "embedder": {"provider": "fastembed", "config": {"model": EMBEDDER}},
        "vector_store": {"provider": "qdrant", "config": vectors},
        # mem0 insists on a chat client, which infer=False never calls.
        "llm": {"provider": "openai", "config": {"api_key": "unused"}},
        "history_db_path": str(folder / "history.db"),
    })
    # mem0 would download a stop list, and search without keywords if that failed.
    # Doing without the list gives the same ranking on every machine.
    memory.vector_store._bm25_encoder = Bm25("Qdrant/bm25", specific_model_path=str(folder), stopwords=set())
    return memory


class Server(HTTPServer):
    """It answers one request at a time, as the embedded vector store requires."""

    request_queue_size = 128
    memory: Any


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def do_POST(self) -> None:
        try:
            status, reply = self.respond()
        except (KeyError, TypeError, ValueError) as error:
            status, reply = 422, {"detail": repr(error)}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def respond(self) -> tuple[int, Any]:
        if "Origin" in self.headers:
            return 403, {"detail": "requests from web pages are refused"}
        size = int(self.headers.get("Content-Length", 0))
        if not 0 <= size <= MAX_BODY:
            return 413, {"detail": "the body is larger than 16 MB"}
        request, memory = json.loads(self.rfile.read(size)), self.server.memory
        if self.path == "/memories":
            return 200, memory.add(request["messages"], user_id=request["user_id"], metadata=request.get("metadata"), infer=False)
        if self.path == "/search":
            return 200, memory.search(request["query"], filters={"user_id": request["user_id"]}, top_k=request.get("top_k", 20))
        return 404, {"detail": "Not Found"}

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


def main(folder: str, port: str = "8888") -> None:
    with Server(("127.0.0.1", int(port)), Handler, bind_and_activate=False) as server:
        server.memory = open_memory(Path(folder).resolve())
        server.server_bind()
        server.server_activate()
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
