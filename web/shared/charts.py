"""Report blocks on a page whose charts are drawn on first request, from the page's own address.

So a chart is guarded by the same checks as its page, and a page never waits for one.
"""

import threading
from collections.abc import Hashable, Sequence
from typing import Any

from cachetools import LRUCache, cached
from flask import Response, request

from monitor.documents.document import Block, Chart, Folded, charts_in, freeze_block
from monitor.errors import NotFound
from web.live import analyses_shown
from web.shared.downloads import svg


def wants_chart() -> bool:
    return "chart" in request.args


def chart(blocks: Sequence[Block], version: Hashable) -> Response:
    """`version` must differ whenever the blocks can: name the analyses' stamps and the subject."""
    for block in charts_in(blocks):
        if block.name == request.args["chart"]:
            return svg(_drawn(block, version))
    raise NotFound


def parts(blocks: Sequence[Block]) -> list[dict[str, Any]]:
    """For the `blocks` macro."""
    return [_part(block) for block in blocks]


def _part(block: Block) -> dict[str, Any]:
    if isinstance(block, Chart):
        url = f"?chart={block.name}&of={analyses_shown()}"
        return {"kind": "chart", "caption": block.caption, "url": url}
    if isinstance(block, Folded):
        return {"kind": "folded", "summary": block.summary, "blocks": parts(block.blocks)}
    return freeze_block(block)


@cached(LRUCache(maxsize=300), key=lambda block, version: (block.name, version), lock=threading.Lock())
def _drawn(block: Chart, version: Hashable) -> str:
    return block.draw()
