"""Drive iris with the official Python client of MCP, and with mem0's.

    pip install 'mcp>=2,<3' 'mem0ai>=2.2,<2.3'
    go build -o /tmp/iris ./cmd/iris && python scripts/clients.py /tmp/iris

MCP is spoken on standard input and over HTTP, under the old handshake and the
newest protocol. The servers run on loopback with no models, and mem0's telemetry
is off. The exit status is 0 only if every call behaves.
"""

import asyncio
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

NO_MODELS = ["--embed-model=none", "--rerank-model=none", "--reader-model=none"]
TOKEN = "s3cret"
FERN = "I repotted the fern yesterday."
CAFE = "Zoë's café is shut."
WHEN = {"question": "When did I repot the fern?"}


def expect(what: str, got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"{what}: got {got!r}, want {want!r}")


@contextmanager
def serving(iris: str, folder: Path) -> Iterator[str]:
    """Run iris serve on a free port of loopback, and give its URL."""
    command = [iris, "serve", f"--dir={folder}", "--addr=127.0.0.1:0", *NO_MODELS]
    env = {**os.environ, "IRIS_TOKEN": TOKEN}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            expect("the server is local", url.startswith("http://127.0.0.1:"), True)
            yield url
        finally:
            server.terminate()


class Assistant:
    """An MCP client that notes which tools it has called."""

    def __init__(self, client: Client, called: set[str]) -> None:
        self.client, self.called = client, called

    async def call(self, tool: str, **arguments: object) -> Any:
        """Return a tool's result, which the client has checked against its schema."""
        result = await self.client.call_tool(tool, arguments)
        expect(f"{tool} failed with {result.content}", result.is_error, False)
        self.called.add(tool)
        return result.structured_content

    async def remember(self) -> str:
        added = await self.call("add_memory", text=FERN, time="2021-03-10")
        retry = await self.call("add_memory", text=FERN, time="2021-03-10")
        expect("an add and its retry", [added["event"], retry["event"]], ["ADD", "NONE"])
        await self.call("add_memory", text=CAFE, time="none")
        return str(added["id"])

    async def recall(self, fern: str) -> None:
        found = await self.call("search_memories", query="café", limit=1)
        hits = [(hit["text"], hit["time"]) for hit in found["evidence"]]
        expect("the search", hits, [(CAFE, None)])
        reply = await self.call("ask_memory", **WHEN, explain=True)
        expect("the answer", (reply["answer"], reply["cited"][0]), ("9 March 2021", fern))
        context = await self.call("get_context", query="fern", tokens=100)
        expect("the context", (FERN in context["context"], context["ids"]), (True, [fern]))
        listed = await self.call("list_memories", speaker="user", since="2021-03-10")
        expect("the list", [turn["id"] for turn in listed["evidence"]], [fern])
        expect("the count", (await self.call("memory_stats"))["turns"], 2)

    async def correct_and_forget(self, fern: str) -> None:
        await self.call("update_memory", id=fern, text="I repotted the ivy yesterday.")
        read = await self.call("read_around", id=fern)
        expect("the history", [old["text"] for old in read["history"]], [FERN])
        await self.call("delete_memory", id=fern)
        expect("abstaining", (await self.call("ask_memory", **WHEN))["abstained"], True)
        await self.call("delete_memory", id=fern)  # a retry is no error
        unknown = await self.client.call_tool("delete_memory", {"id": "never stored"})
        expect("deleting an unknown id is an error", unknown.is_error, True)


async def check_mcp(connect: Callable[[], AbstractAsyncContextManager[Client]], db: Path) -> str:
    called: set[str] = set()
    async with connect() as client:
        fern = await Assistant(client, called).remember()
    async with connect() as client:  # as when the assistant is restarted
        await Assistant(client, called).recall(fern)
        await Assistant(client, called).correct_and_forget(fern)
        expect("the tools", {tool.name for tool in (await client.list_tools()).tools}, called)
        expect("deleted text is in the file", b"repot" in db.read_bytes(), False)
        return str(client.protocol_version)


async def check_transports(iris: str, url: str, folder: Path, mode: str) -> None:
    db = folder / f"{mode}.stdio"
    arguments = ["mcp", f"--db={db}", *NO_MODELS]
    stdio = StdioServerParameters(command=iris, args=arguments, env=dict(os.environ))

    @asynccontextmanager
    async def over_http() -> AsyncIterator[Client]:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
            transport = streamable_http_client(f"{url}/mcp?user_id={mode}", http_client=http)
            async with Client(transport, mode=mode) as client:
                yield client

    print("ok: MCP on stdio,", await check_mcp(lambda: Client(stdio, mode=mode), db))
    print("ok: MCP over HTTP,", await check_mcp(over_http, folder / f"{mode}.db"))


def mem0_client(url: str, folder: Path, key: str) -> Any:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder / "mem0"), NO_PROXY="127.0.0.1")
    # mem0 imports this large package for its own vector store, which the client never uses.
    if "qdrant_client" not in sys.modules and not importlib.util.find_spec("qdrant_client"):
        sys.modules["qdrant_client"] = ModuleType("qdrant_client")
        vars(sys.modules["qdrant_client"])["QdrantClient"] = object
    return importlib.import_module("mem0").MemoryClient(api_key=key, host=url)


def texts(reply: Any) -> list[str]:
    return [memory["memory"] for memory in reply["results"]]


def check_mem0(url: str, folder: Path) -> None:
    client, ada = mem0_client(url, folder, TOKEN), {"user_id": "Ada"}
    added = client.add(FERN, user_id="Ada", timestamp=1615377600, metadata={"stars": 2})
    fern = added["results"][0]["id"]
    client.add([{"role": "user", "content": CAFE}], filters={**ada, "run_id": "r1"})
    expect("get", client.get(fern)["memory"], FERN)
    expect("search", texts(client.search("fern", filters=ada, top_k=1)), [FERN])
    page = client.get_all(filters=ada, page=2, page_size=1)
    expect("get_all", (texts(page), page["count"], page["next"]), ([CAFE], 2, None))
    conditions: list[tuple[dict[str, object], list[str]]] = [
        ({"created_at": {"lt": "2022-01-01"}}, [FERN]),
        ({"NOT": [{"metadata": {"stars": {"gte": 2}}}]}, [CAFE]),
        ({"OR": [{"run_id": {"in": ["r1"]}}, {"keywords": {"icontains": "FERN"}}]}, [FERN, CAFE]),
    ]
    for condition, want in conditions:
        expect(str(condition), texts(client.get_all(filters={"AND": [ada, condition]})), want)

    updated = client.update(fern, text="I repotted the ivy.", metadata={"stars": 3})
    expect("update", (updated["memory"], updated["metadata"]), ("I repotted the ivy.", {"stars": 3}))
    history = [(change["event"], change["old_memory"]) for change in client.history(fern)]
    expect("history", history, [("ADD", None), ("UPDATE", FERN)])
    client.delete_all(filters={**ada, "run_id": "r1"})
    expect("delete_all", texts(client.get_all(filters=ada)), ["I repotted the ivy."])
    client.delete(fern)
    expect("delete", texts(client.get_all(filters=ada)), [])
    expect("users", client.users()["results"], [{"type": "user", "name": "Ada"}])
    client.delete_users(user_id="Ada")
    expect("delete_users", client.users()["results"], [])
    try:
        mem0_client(url, folder, "wrong")
    except ValueError:
        print("ok: mem0")
    else:
        raise AssertionError("a wrong key was let in")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name, serving(sys.argv[1], Path(name)) as url:
        check_mem0(url, Path(name))
        for mode in ("legacy", "auto"):
            asyncio.run(check_transports(sys.argv[1], url, Path(name), mode))


if __name__ == "__main__":
    main()
