"""The Δ-distance over your own vectors: one for each node of each item's tree.

>>> index = VectorIndex(embeddings, depth=2)  # (items, 21, dimensions)
>>> index.search(embeddings[7], k=1)
[VectorMatch(item=7, distance=0.0, node=None)]
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._spelling import spelled
from .errors import InvalidError

__all__ = ["Node", "Tree", "VectorIndex", "VectorMatch", "nodes"]

Tree: TypeAlias = Literal["quad", "quin", "nona", "mixed"]


@dataclass(frozen=True, slots=True)
class Node:
    """A region of a picture. Its place and size are shares of the picture's sides."""

    id: str
    level: int
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class VectorMatch:
    """An item, by its place among those that were given. Ties go to the earlier one."""

    item: int
    distance: float
    node: str | None
    """The node that matched, for a pattern or `within`."""


def nodes(tree: Tree = "quad", depth: int = 2) -> list[Node]:
    """The nodes of a tree, in the order in which their vectors are given."""
    listed = _native.tree_nodes({"tree": tree, "depth": depth})
    return [Node(name, level, *square) for name, level, square in listed]


class VectorIndex:
    """Trees of vectors, held in memory and searched exactly."""

    def __init__(
        self,
        vectors: ArrayLike,
        *,
        tree: Tree = "quad",
        depth: int = 2,
        metric: str | float = "l2",
        weights: str | Mapping[str, float] = "area",
        bounds: tuple[float, float] = (-1.0, 1.0),
    ) -> None:
        """Index an array of (items, nodes, dimensions).

        Every value, those of queries too, lies within `bounds`; the default suits vectors of unit
        length. δ is 1 between opposite corners of that cube.
        """
        values, count = np.ascontiguousarray(vectors, np.float32), len(nodes(tree, depth))
        if values.ndim != 3 or values.shape[1] != count:
            raise InvalidError(
                f"a {tree} tree of depth {depth} takes an array of (items, {count}, dimensions),"
                f" not {values.shape}"
            )
        self._shape = values.shape[1:]
        space = {"tree": tree, "depth": depth, "dimensions": values.shape[2], "bounds": bounds}
        rule = spelled({"metric": metric, "weights": weights}, "metric", "weights")
        self._native = _native.VectorIndex(values, space | rule)

    def search(
        self,
        query: ArrayLike,
        *,
        k: int = 20,
        threshold: float | None = None,
        pattern: str | Mapping[str, float] | None = None,
        translate: bool = False,
        within: bool = False,
        min_depth: int = 0,
    ) -> list[VectorMatch]:
        """The `k` items nearest to `query`, an array of (nodes, dimensions).

        A `pattern` such as `{"00": 0.9, "01": 0.1}` gives the nodes that count, and `translate`
        lets them move over the grid. `within` compares the query with every node that has
        `min_depth` or more levels below it.
        """
        values = np.ascontiguousarray(query, np.float32)
        if values.shape != self._shape:
            raise InvalidError(f"a query is an array of {self._shape}, not {values.shape}")
        options = spelled({"pattern": pattern}, "pattern") | {
            "k": k,
            "threshold": threshold,
            "translate": translate,
            "min_depth": min_depth if within else None,
        }
        return [VectorMatch(**each) for each in json.loads(self._native.search(values, options))]
