"""Write the answer from the evidence.

    python3 answer.py [PORT] &
    iris run --sample --role-model answer=external --role-base-url answer=http://127.0.0.1:8893

Replace answer(). docs/extending.md lists what it gets and may return.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Data = dict[str, Any]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def answer(request: Data) -> Data:
    wanted = words(request["question"])
    sentences = [s for e in request["evidence"] for s in re.split(r"(?<=[.!?])\s", e["text"])]
    best = max(sentences, key=lambda s: len(wanted & words(s)))
    if not wanted & words(best):
        return {"answer": None, "reason": "No sentence has a word of the question."}
    # With a model, add "usage": {"model": ..., "input_tokens": ..., "output_tokens": ...}.
    return {"answer": best}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/answer" or "Origin" in self.headers:  # web pages send an Origin
            return self.send_error(404)
        reply = json.dumps(answer(request)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)


HTTPServer.request_queue_size = 128
with HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8893), Handler) as server:
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
