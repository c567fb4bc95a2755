"""What the tie matrix's leading singular vectors say of a pair, at several ranks at once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.graph.matrices import row_blocks, tie_matrix, times
from factions.graph.observed import Observed
from factions.jit.kernel import summing_kernel
from factions.runtime.scope import check_for_stop

# Each rank doubles the last, so the blend can find the one that suits the network.
RANKS = np.array([4, 8, 16, 32, 64])
_CELLS = 10_000_000  # of the vectors, above which fewer are kept; a judgement between detail and memory
_ROUNDS = 4  # of subspace iteration; later ones change only directions of nearly equal strength
_DAMPING = 0.25  # the power of degree that scales ties: at 0 hubs take every direction, at 0.5 loose ends do


@summing_kernel
def _dots(left: Floats, right: Floats, sources: Ints, targets: Ints, ranks: Ints, sums: Floats) -> None:
    for pair in range(len(sources)):
        one, other, total, first = left[sources[pair]], right[targets[pair]], np.float32(0), 0
        for place in range(len(ranks)):
            for column in range(np.uint32(first), np.uint32(ranks[place])):
                total += one[column] * other[column]
            sums[place, pair], first = total, ranks[place]


def _orthonormal(points: Floats) -> Floats:
    """Directions that the points do not span become zero."""
    scales, axes = np.linalg.eigh((points.T @ points).astype(float))
    is_spanned = scales > 1e-6 * scales[-1] + 1e-30
    return np.asarray(
        points @ (axes * is_spanned / np.sqrt(np.where(is_spanned, scales, 1))).astype(np.float32)
    )


class LowRank(NamedTuple):
    """The product of a source's row on the left and a target's on the right approximates their tie."""

    left: Floats
    right: Floats
    left_lengths: Floats
    right_lengths: Floats

    @classmethod
    def of(cls, data: Observed, random: np.random.Generator) -> "LowRank":
        ties, is_folded = tie_matrix(data), data.side is not None and not data.directed
        if is_folded:  # the symmetric matrix would hold each direction twice
            ties = sparse.diags_array((data.side == 0) * 1.0) @ ties
        sent, received = ((ties.sum(axis=axis) + 1) ** _DAMPING for axis in (1, 0))
        ties = (sparse.diags_array(1 / sent) @ ties @ sparse.diags_array(1 / received)).astype(np.float32)
        forward, backward = row_blocks(ties.tocsr()), row_blocks(ties.T.tocsr())
        width = min(RANKS[-1], max(_CELLS // data.n_nodes, RANKS[1]), max(data.n_nodes // 4, 2))
        left = random.standard_normal((data.n_nodes, width), np.float32)
        for _ in range(_ROUNDS):
            left = _orthonormal(times(forward, _orthonormal(times(backward, left))))
            check_for_stop()
        right = times(backward, left)
        if data.directed or is_folded:
            squares, axes = np.linalg.eigh(right.T @ right)
            roots = np.maximum(squares[::-1], 1e-12) ** 0.25
            left, right = left @ (axes[:, ::-1] * roots), right @ (axes[:, ::-1] / roots)
        else:
            values, axes = np.linalg.eigh(left.T @ right)
            order = np.argsort(-abs(values), kind="stable")
            left = left @ (axes * np.sqrt(abs(values)))[:, order]
            right = left * np.sign(values[order])
        left *= sent[:, None]
        right *= received[:, None]
        if is_folded:
            left = right = left + right
        return cls(
            left, right, *(np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-4 for rows in (left, right))
        )

    def scores(self, sources: Ints, targets: Ints) -> tuple[Floats, Floats]:
        """The approximation at each rank, and the cosine of the two ends at the highest."""
        sums = np.empty((len(RANKS), len(sources)), np.float32)
        _dots(self.left, self.right, sources, targets, np.minimum(RANKS, self.left.shape[1]), sums)
        return sums, sums[-1] / (self.left_lengths[sources] * self.right_lengths[targets])
