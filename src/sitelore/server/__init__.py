"""The HTTP API, the MCP server and the viewer."""

from importlib.metadata import version

from sitelore.errors import SiteloreError

# The bounds admit mcp 1 so that sitelore can be installed beside packages that pin it.
if version("mcp").startswith("1."):
    raise SiteloreError(
        f"sitelore's servers need mcp 2, and this environment has {version('mcp')}; upgrade it, "
        "or run this command from an environment of its own"
    )
