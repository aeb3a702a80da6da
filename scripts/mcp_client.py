"""Drive `iris mcp` with the official Python client of the Model Context Protocol.

    pip install 'mcp>=2,<3'
    python scripts/mcp_client.py go run ./cmd/iris mcp

The arguments are the server's command, to which --db is added. The exit status
is 0 only if every tool behaves, under the old handshake and the newest protocol.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

TOOLS = [
    "add_memory",
    "ask_memory",
    "delete_memory",
    "list_memories",
    "memory_stats",
    "read_around",
    "search_memories",
    "update_memory",
]
FERN = "I repotted the fern yesterday."
WHEN = {"question": "When did I repot the fern?"}


def expect(what: str, got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"{what}: got {got!r}, want {want!r}")


async def call(client: Client, tool: str, arguments: dict[str, Any]) -> Any:
    """Return a tool's result, which the client has checked against its schema."""
    result = await client.call_tool(tool, arguments)
    expect(f"{tool} failed with {result.content}", result.is_error, False)
    return result.structured_content


async def remember(client: Client) -> str:
    listed = await client.list_tools()
    expect(
        "the tools",
        sorted(tool.name for tool in listed.tools),
        TOOLS,
    )
    fern = {"text": FERN, "time": "2021-03-10"}
    added = await call(client, "add_memory", fern)
    expect("the first add", added["event"], "ADD")
    expect("its retry", (await call(client, "add_memory", fern))["event"], "NONE")
    await call(client, "add_memory", {"text": "Zoë's café is shut.", "time": "none"})
    return str(added["id"])


async def recall_and_forget(client: Client, fern: str) -> None:
    found = await call(client, "search_memories", {"query": "café", "limit": 1})
    hits = [(hit["text"], hit["time"]) for hit in found["evidence"]]
    expect("the search", hits, [("Zoë's café is shut.", None)])

    reply = await call(client, "ask_memory", WHEN)
    expect("the answer", reply["answer"], "9 March 2021")
    expect("its evidence", reply["evidence"][0]["id"], fern)

    await call(client, "delete_memory", {"id": fern})
    expect("abstaining", (await call(client, "ask_memory", WHEN))["abstained"], True)
    await call(client, "delete_memory", {"id": fern})  # a retry is no error
    unknown = await client.call_tool("delete_memory", {"id": "never stored"})
    expect("deleting an unknown id is an error", unknown.is_error, True)


async def check(command: list[str], mode: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "memory.db")
        server = StdioServerParameters(
            command=command[0],
            args=[*command[1:], "--db", str(db)],
            env=dict(os.environ),
        )
        async with Client(server, mode=mode) as client:
            fern = await remember(client)
        # A second process, as when the assistant is restarted.
        async with Client(server, mode=mode) as client:
            await recall_and_forget(client, fern)
            version = client.protocol_version
        expect("deleted text is in the file", b"repot" in db.read_bytes(), False)
    print(f"ok: protocol {version}")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for mode in ("legacy", "auto"):
        asyncio.run(check(sys.argv[1:], mode))


if __name__ == "__main__":
    main()
