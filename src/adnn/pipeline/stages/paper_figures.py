"""The paper's figures."""

from typing import TYPE_CHECKING

from adnn.paper.figures import draw_plates

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    draw_plates(request.folder, request.out)
