"""An MCP server on FastMCP, whose schemas have optional types and choices."""

from typing import Literal

from fastmcp import Context, FastMCP  # type: ignore[import-not-found,unused-ignore]


def describe(code: str, count: int | None = None, size: Literal["s", "m"] = "s") -> str:
    """Shows the arguments as Python got them."""
    return repr((code, count, size))


async def work(context: Context) -> str:
    """Reports its progress."""
    await context.report_progress(1, 2, "half")
    return "done"


server = FastMCP("sample")
server.tool(describe)
server.tool(work)
server.run(show_banner=False)
