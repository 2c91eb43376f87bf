"""The official MCP client, driven by lines of JSON: `mcp_client.py MODE COMMAND...`.

It prints what the server offers, then one result for each `{"name", "arguments"}` on stdin.
"""

import asyncio
import json
import os
import sys

from mcp import Client, Implementation, MCPError, StdioServerParameters


def say(value: object) -> None:
    print(json.dumps(value), flush=True)


async def main(mode: str, command: list[str]) -> None:
    server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    name = Implementation(name="python-client", version="1")
    async with Client(server, mode=mode, client_info=name) as client:
        tools = (await client.list_tools()).model_dump(mode="json", by_alias=True)["tools"]
        say({"tools": tools, "instructions": client.instructions})
        while line := await asyncio.to_thread(sys.stdin.readline):
            call = json.loads(line)
            try:
                result = await client.call_tool(call["name"], call["arguments"])
                say(result.model_dump(mode="json", by_alias=True))
            except MCPError as error:
                say({"error": str(error)})


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
