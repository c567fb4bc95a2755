"""The sparse matrix of ties, and products with it that threads share."""

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, even_spans
from factions.graph.observed import Observed
from factions.jit.kernel import kernel
from factions.jit.vectors import prefetch
from factions.runtime.workers import in_threads

_ENTRIES_AT_ONCE = 500_000
_AHEAD, _LINE = 12, 16  # entries whose rows are fetched in advance; singles in a cache line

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


@kernel
def _add_product(bounds: Ints, columns: Ints, values: Floats, points: Floats, product: Floats) -> None:
    """SciPy's product waits for each row of a table that is larger than the cache. This fetches them ahead."""
    width = points.shape[1]
    for row in range(len(product)):
        sums = product[row]
        for entry in range(bounds[row], bounds[row + 1]):
            coming = int(columns[min(entry + _AHEAD, len(columns) - 1)]) * width
            for line in range(coming, coming + width + _LINE - 1, _LINE):
                prefetch(points, line)
            point, value = points[columns[entry]], values[entry]
            for place in range(width):
                sums[place] += value * point[place]


def times(blocks: RowBlocks, points: Floats) -> Floats:
    product = np.zeros(points.shape, points.dtype)
    is_large_table = len(blocks) > 1 and points.ndim == 2 and points.flags.c_contiguous

    def multiply(block: tuple[slice, sparse.csr_array]) -> None:
        rows, part = block
        if is_large_table and part.dtype == points.dtype == np.float32:
            _add_product(part.indptr, part.indices, part.data, points, product[rows])
        else:
            product[rows] = part @ points

    in_threads(multiply, blocks)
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
