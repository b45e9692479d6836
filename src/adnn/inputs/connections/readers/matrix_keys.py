"""The keys that say how a file of weights is read."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from adnn.base.parsing import Strict
from adnn.base.paths import shareable
from adnn.inputs.reading.opening import path_as_text, shown

NO_WEIGHT = "none"  # as the value of `weight`


class MatrixFile(Strict):
    """A file of weights, and how to read it."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    file: Annotated[str, BeforeValidator(path_as_text)] = Field(description="The path of the file")
    key: str | None = Field(default=None, description="The array, in a file that has several")
    transpose: bool | None = Field(
        default=None,
        description="The file's rows are the sources. By default they are the targets, unless a "
        "table's corner cell names both ends with the source first",
    )
    missing: Literal["zero"] | None = Field(
        default=None,
        description="A node that only the rows or only the columns of a table name has zeros on "
        "the other side. Without this key such a table is refused",
    )
    edges: bool = Field(
        default=False, description="The file lists links: source, target and an optional weight"
    )
    weight: str | None = Field(
        default=None,
        description="The column of a list of links that holds the weights. With `none`, every "
        "link has the weight 1",
    )
    directed: bool | None = Field(
        default=None,
        description="If false, each listed link has its reverse too. A self-loop is not doubled, "
        "and a pair that is listed both ways is refused. By default a link is directed, unless "
        "its `Type` is `Undirected`",
    )
    first: Annotated[int, Field(ge=0, le=1)] | None = Field(
        default=None,
        description="The id of neuron 0 in a list of links, 0 or 1. By default the ids and the "
        "study's size must show it",
    )

    @property
    def keys_for_links(self) -> list[str]:
        """Those of the given keys that only a list of links can use."""
        given = {
            "edges": self.edges,
            "weight": self.weight is not None,
            "directed": self.directed is False,
            "first": self.first == 1,
        }
        return [key for key, is_given in given.items() if is_given]

    @property
    def label(self) -> str:
        """The matrix's name along the axis `weights`, such as "brain.mat:CIJ transposed"."""
        part = self.weight if self.key is None else self.key
        file = shareable(self.file)
        words = [shown(file if part is None else f"{file}:{part}")]
        if self.transpose:
            words.append("transposed")
        if self.directed is False:
            words.append("undirected")
        if self.first:
            words.append("from 1")
        return " ".join(words)
