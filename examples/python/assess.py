"""Judge whether the evidence answers the question.

    python3 assess.py [PORT] &
    iris run --sample --role-model assess=external --role-base-url assess=http://127.0.0.1:8891

Replace assess(). docs/extending.md lists what it gets and may return.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Data = dict[str, Any]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def assess(request: Data) -> Data:
    wanted = words(request["question"])
    best = max(request["evidence"], key=lambda e: len(wanted & words(e["text"])))
    lacking = wanted - words(best["text"]) - {t["speaker"].lower() for t in best["turns"]}
    share = 1 - len(lacking) / max(len(wanted), 1)
    if share >= 0.5:
        return {"tier": "EXACT", "confidence": 0.9, "cited": [best["id"]]}
    return {"tier": "PARTIAL", "confidence": share, "missing": " ".join(sorted(lacking))}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/assess" or "Origin" in self.headers:  # web pages send an Origin
            return self.send_error(404)
        reply = json.dumps(assess(request)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)


HTTPServer.request_queue_size = 128
with HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8891), Handler) as server:
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
