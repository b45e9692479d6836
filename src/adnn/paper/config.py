"""The keys under `paper:` in config.yaml."""

from typing import Annotated

from pydantic import Field

from adnn.keys import Strict


class PaperConfig(Strict):
    """Other bitmaps for the paper's experiments: folders of four or six, as in its Figure 8."""

    adachi: str = "adachi"
    numerals: str = "numerals"
    global_neuron: Annotated[int, Field(ge=0, le=99)] = 85
