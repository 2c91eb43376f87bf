"""The protocol's reference time server, whose own command only has stdio, over streamable HTTP.

usage: time_over_http.py PORT
"""

import sys

from mcp_server_time.server import create_server  # type: ignore[import-untyped]

create_server("UTC").run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
