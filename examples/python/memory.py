"""A whole memory: iris run --sample --system external --set external.url=http://127.0.0.1:8890"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Data = dict[str, Any]
sessions: dict[tuple[str, str], list[str]] = {}  # by user and session, until it ends
summaries: dict[str, list[Data]] = {}  # by user


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def add(request: Data) -> Data:
    user, about = request["user_id"], request["metadata"]
    said = sessions.setdefault((user, about["session"]), [])
    said.append(request["messages"][0]["content"])
    if request.get("session_ends"):  # the last of all has input_ends too
        summary = " ".join(sorted(said, key=len)[-5:])  # name its "turn_ids" in metadata to get recall
        summaries.setdefault(user, []).append({"memory": summary, "metadata": {"time": about["time"]}})
    return {"results": []}  # any reply may add "usage": {"model", "input_tokens", "output_tokens"}


def search(request: Data) -> Data:  # it also has question_time, if the question is dated
    wanted = words(request["query"])
    ranked = sorted(summaries.get(request["user_id"], []), key=lambda s: -len(wanted & words(s["memory"])))
    return {"results": ranked[: request["top_k"]]}


def answer(request: Data) -> Data:  # called only with --set external.answers=true; None abstains
    hits = search({"user_id": request["user_id"], "query": request["question"], "top_k": 1})["results"]
    return {"answer": hits[0]["memory"] if hits else None, "results": hits}


ROUTES = {"/memories": add, "/search": search, "/answer": answer}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path not in ROUTES or "Origin" in self.headers:  # web pages send an Origin
            return self.send_error(404)
        reply = json.dumps(ROUTES[self.path](request)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)


HTTPServer.request_queue_size = 128
with HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8890), Handler) as server:
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
