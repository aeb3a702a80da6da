"""Choose the next search, after a verdict that the evidence is not enough.

    python3 refine.py [PORT] &
    iris run --sample --role-model refine=external --role-base-url refine=http://127.0.0.1:8892

Replace refine(). docs/extending.md lists what it gets and may return.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Data = dict[str, Any]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def refine(request: Data) -> Data:
    found = words(" ".join(e["text"] for e in request["evidence"][:3]))
    lacking = words(request["question"]) - found
    if not lacking:
        return {"searches": [{"move": "more"}]}
    return {"query": " ".join(sorted(lacking))}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/refine" or "Origin" in self.headers:  # web pages send an Origin
            return self.send_error(404)
        reply = json.dumps(refine(request)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)


HTTPServer.request_queue_size = 128
with HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8892), Handler) as server:
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
