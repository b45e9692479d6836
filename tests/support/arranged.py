"""Making the engine lay runs out in the SIMD lanes as a test says."""

from adnn.engine import workspace


def arrange(monkeypatch, **sizes):
    def chosen(prepared, vectors, *_):
        own = sizes if vectors > 1 else sizes | {"block": 1}  # One vector makes no block.
        return prepared.kernel.layout.sizes._replace(one_vector=vectors <= 1, **own)

    monkeypatch.setattr(workspace, "choose_arrangement", chosen)
