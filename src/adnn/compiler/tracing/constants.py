"""Taking whatever does not depend on the state out of a step, to compute it once per run."""

from adnn.compiler.tracing.graph import ACROSS, Node, ancestors, replace_nodes
from adnn.compiler.tracing.shapes import Shape


class Constants:
    """What has been taken out of some programs, which read it as the inputs `constant.<j>`."""

    def __init__(self) -> None:
        self._inputs: dict[Node, Node] = {}  # for each constant, the input that stands for it

    @property
    def program(self) -> dict[str, Node]:
        return {leaf.value: node for node, leaf in self._inputs.items()}

    def taken_out_of(self, program: dict[str, Node], rarely_run: bool = False) -> dict[str, Node]:
        """The program with an input in place of each largest part that never changes.

        Each constant row costs memory. So a program that is `rarely_run` keeps computing those
        that follow from the rows that there are already.
        """
        derived = self._derived_rows(program) if rarely_run else set()

        def stays(node: Node) -> bool:
            # A vector that is spread over a matrix costs nothing until it is stored.
            return node.varies or node in derived or node.op == "spread"

        reached = ancestors(program.values(), stop=lambda node: not stays(node))
        taken = {node for node in reached if not stays(node) and node.op != "number"}

        def rule(old: Node, new: Node) -> Node:
            if old in taken:
                leaf = old.graph.input(f"constant.{len(self._inputs)}", old.shape)
                return self._inputs.setdefault(old, leaf)
            return new if stays(old) else old

        return replace_nodes(program, rule)

    def _derived_rows(self, program: dict[str, Node]) -> set[Node]:
        """The rows that follow, neuron by neuron, from those that are constants already."""
        derived: set[Node] = set()

        def is_at_hand(row: Node) -> bool:
            # Like neurons have the same bound on their weights, so adding that row splits no class.
            return row in self._inputs or row in derived or row.value == "weight_bound"

        for node in ancestors(program.values()):
            if node in self._inputs or node.op in ACROSS:
                continue
            rows = [arg for arg in node.args if arg.shape is not Shape.ONE]
            if rows and all(map(is_at_hand, rows)):
                derived.add(node)
        return derived
