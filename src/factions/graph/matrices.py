"""The sparse matrix of ties, and products with it that threads share."""

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, even_spans
from factions.graph.observed import Observed
from factions.runtime.workers import in_threads

_ENTRIES_AT_ONCE = 500_000

RowBlocks = list[tuple[slice, sparse.csr_array]]


def tie_matrix(data: Observed, values: Floats | None = None) -> sparse.csr_array:
    """Symmetric if the graph is undirected."""
    values = np.ones(data.n_edges) if values is None else values
    ends = data.sources.astype(np.int32, copy=False), data.targets.astype(np.int32, copy=False)
    if not data.directed:
        values, ends = np.tile(values, 2), (np.concatenate(ends[::-1]), np.concatenate(ends))
    return sparse.csr_array((values, ends), shape=(data.n_nodes, data.n_nodes))


def _rows(matrix: sparse.csr_array, rows: slice) -> sparse.csr_array:
    """Unlike slicing, this copies no entries."""
    if rows == slice(0, matrix.shape[0]):
        return matrix
    block, bounds = (
        sparse.csr_array((rows.stop - rows.start, matrix.shape[1])),
        matrix.indptr[rows.start : rows.stop + 1],
    )
    entries = slice(bounds[0], bounds[-1])
    block.data, block.indices, block.indptr = (
        matrix.data[entries],
        matrix.indices[entries],
        bounds - bounds[0],
    )
    return block


def row_blocks(matrix: sparse.csr_array) -> RowBlocks:
    return [(rows, _rows(matrix, rows)) for rows in even_spans(matrix.indptr, _ENTRIES_AT_ONCE)]


def times(blocks: RowBlocks, points: Floats) -> Floats:
    product = np.empty_like(points)
    in_threads(lambda block: np.copyto(product[block[0]], block[1] @ points), blocks)
    return product


def ties_between(ties: sparse.csr_array, members: sparse.csr_array) -> sparse.csr_array:
    """Groups by groups, for a matrix of nodes by groups."""
    members = sparse.csr_array(
        (members.data, members.indices.astype(np.int32), members.indptr.astype(np.int32)), members.shape
    )
    first, *rest = in_threads(
        lambda block: _rows(members, block[0]).T.tocsr() @ (block[1] @ members), row_blocks(ties)
    )
    return sum(rest, first)
