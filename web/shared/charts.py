"""Report blocks on a page whose charts are drawn on first request, from the page's own address.

So a chart is guarded by the same checks as its page, and a page never waits for one.
"""

import threading
from collections.abc import Hashable, Sequence
from typing import Any

from cachetools import LRUCache, cached
from flask import Response, request

from monitor.documents.document import Block, Chart, freeze_block
from monitor.errors import NotFound
from web.shared.downloads import svg


def wants_chart() -> bool:
    return "chart" in request.args


def chart(blocks: Sequence[Block], version: Hashable) -> Response:
    """`version` must differ whenever the blocks can: name the analyses' stamps and the subject."""
    for block in blocks:
        if isinstance(block, Chart) and block.name == request.args["chart"]:
            return svg(_drawn(block, version))
    raise NotFound


def parts(blocks: Sequence[Block]) -> list[dict[str, Any]]:
    """For the `blocks` macro."""
    return [
        {"kind": "chart", "caption": block.caption, "url": f"?chart={block.name}"}
        if isinstance(block, Chart)
        else freeze_block(block)
        for block in blocks
    ]


@cached(LRUCache(maxsize=300), key=lambda block, version: (block.name, version), lock=threading.Lock())
def _drawn(block: Chart, version: Hashable) -> str:
    return block.draw()
