"""The mixed membership stochastic blockmodel."""

import math
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, frozen
from factions.base.errors import InputError, number, whole_number
from factions.graph.observed import Observed
from factions.models.base import Model, block_matrix, checked, drawn_blocks, node_rows
from factions.models.patterns import block_pattern, equal_groups, scaled_to_degree
from factions.models.sampling import Pools, draw_meetings
from factions.models.untied import Untied, pair_dots
from factions.priors.knowledge import with_fixed_shares
from factions.priors.prior import Prior

MEMBER_FROM = 0.1  # a smaller share in a role does not make a node a member, unless it is the node's largest
_MOST_PAIRS = 1e8  # that a likelihood visits one by one
_CELLS_AT_ONCE = 1 << 22


def check_sparsity(sparsity: Any) -> float:
    if not 0 <= number("sparsity", sparsity) < 1:
        raise InputError(
            f"sparsity must be at least 0 and below 1, not {sparsity!r}: at 1 there are no ties."
        )
    return float(sparsity)


def check_alpha(alpha: Any, k: int) -> Floats:
    values = checked("alpha", alpha)
    if (values <= 0).any():
        raise InputError(f"alpha must be above 0, not {values.min():g}.")
    if values.shape not in ((), (k,)):
        raise InputError(f"alpha needs one number, or one for each of the {k} roles.")
    return np.broadcast_to(values, k)


class MMSB(Model):
    """For each pair, both nodes draw a role from their memberships; the tie has chance (1 - sparsity) B[roles].

    `membership` is nodes by roles, with rows that sum to one: a DataFrame, a mapping or a matrix. Or it is a
    number of nodes, whose rows are drawn from Dirichlet(`alpha`) with `seed`.

    >>> from factions.models import MMSB
    >>> MMSB([[1, 0], [0.5, 0.5]], [[0.75, 0.25], [0.25, 0.5]]).edge_probability([(0, 1)]).tolist()
    [0.5]
    """

    _title = "mixed membership stochastic blockmodel"

    def __init__(
        self,
        membership: Any,
        blocks: Any,
        *,
        alpha: Any = None,
        sparsity: float = 0.0,
        directed: bool = False,
        nodes: Any = None,
        role_coupling: Any = None,
        prior: Prior | None = None,
        seed: int = 0,
    ) -> None:
        if isinstance(membership, int | np.integer):
            weights = check_alpha(
                0.1 if alpha is None else alpha, len(np.atleast_1d(checked("blocks", blocks)))
            )
            random, alpha = np.random.default_rng([whole_number("seed", seed, 0), 1]), weights
            membership = random.dirichlet(weights, whole_number("The number of nodes", membership, 1))
        ids, rows = node_rows("membership", membership, nodes)
        super().__init__(ids, directed)
        rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
        if (off := np.abs(rows.sum(axis=1) - 1) > 1e-6).any():
            node = int(np.argmax(off))
            raise InputError(
                f"Memberships must sum to one, and those of '{ids[node]}' sum to {rows[node].sum():g}."
            )
        self._rows, self.k, self.sparsity = frozen(rows), rows.shape[1], check_sparsity(sparsity)
        self.alpha = None if alpha is None else check_alpha(alpha, self.k)
        self.blocks = block_matrix("blocks", blocks, self.k, directed, 0, 1)
        coupling = self._known(Prior(role_coupling=role_coupling), self.k, seed)[0].coupling
        if prior is not None:
            known, random = self._known(prior, self.k, seed)
            fixed, imagined = known.mixes(len(ids))
            believed, rows = imagined.any(axis=1), np.array(rows)
            draws = random.gamma(imagined[believed] + (0.1 if self.alpha is None else self.alpha)) + 1e-300
            rows[believed] = draws / draws.sum(axis=1, keepdims=True)
            self._rows, coupling = (
                frozen(with_fixed_shares(rows, fixed)),
                coupling if prior.role_coupling is None else known.coupling,
            )
            self.blocks = block_matrix(
                "blocks", drawn_blocks(self.blocks, known, directed, random), self.k, directed, 0, 1
            )
        if isinstance(coupling, str):
            raise InputError("Only a fit can estimate role_coupling. Give a model a number or a matrix.")
        self._is_coupled, self._chances = coupling is not None, self.blocks * (1 - self.sparsity)
        self.role_coupling = frozen(np.ones((self.k, self.k)) if coupling is None else coupling)

    @property
    def membership(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, self._ids.rename("node"), copy=True)

    def _members(self) -> Flags:
        return np.asarray(self._rows >= np.minimum(self._rows.max(axis=1, keepdims=True), MEMBER_FROM))

    def _truth(self) -> Any:
        return [frozenset(self._ids[members].tolist()) for members in self._members().T]

    def truth_table(self) -> pd.DataFrame:
        nodes, roles = np.nonzero(self._members())
        return pd.DataFrame(
            {"node": self._ids.take(nodes), "group": roles, "membership": self._rows[nodes, roles]}
        )

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        chances = pair_dots(self._rows @ (self.role_coupling * self._chances), self._rows, sources, targets)
        if self._is_coupled:
            chances /= pair_dots(self._rows @ self.role_coupling, self._rows, sources, targets)
        return np.minimum(chances, 1.0)

    def _log_likelihood(self, data: Observed) -> float:
        if self._is_coupled or data.n_nodes**2 <= max(_MOST_PAIRS, 100 * data.n_edges):
            untied = Untied(data).exact(
                self._rows, self._chances, self.role_coupling if self._is_coupled else None
            )
            return float(np.log(self._probability(data.sources, data.targets)).sum() + untied.value)
        tied, untied = Untied(data).by_series(self._rows, np.minimum(self._chances, 1 - 1e-9), 0.5)
        return tied.value + untied.value

    def _draw_every_pair(self, random: np.random.Generator) -> Ints:
        n_nodes, keys = len(self._ids), []
        step = max(_CELLS_AT_ONCE // n_nodes, 1)
        for first in range(0, n_nodes, step):
            senders = self._rows[first : first + step]
            chances = senders @ (self.role_coupling * self._chances) @ self._rows.T
            if self._is_coupled:
                chances /= senders @ self.role_coupling @ self._rows.T
            keys.append(np.flatnonzero(random.random(chances.shape) < chances) + first * n_nodes)
        sources, targets = np.divmod(np.concatenate(keys), n_nodes)
        return np.asarray(
            (sources * n_nodes + targets)[sources != targets if self.directed else sources < targets]
        )

    def _draw(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        """Meetings at a rate a little above each pair's chance, thinned down to it."""
        n_nodes, densest, sizes = (
            len(self._ids),
            min(float(self._chances.max()), 1 - 1e-12),
            self._rows.sum(axis=0),
        )
        boost = -math.log1p(-densest) / densest if densest else 1.0
        ceiling = self._chances * self.role_coupling / self.role_coupling.min()  # of any pair's chance
        if n_nodes**2 <= 20 * boost * (sizes @ ceiling @ sizes):
            return self._draw_every_pair(random), None
        nodes, roles = np.nonzero(self._rows)
        pools, cells = Pools(roles, nodes, self._rows[nodes, roles], self.k), np.nonzero(self._chances)
        patches = cells[0], cells[1], boost * ceiling[cells]
        keys = draw_meetings(pools, pools, patches, n_nodes, self.directed, random)[0]
        sources, targets = np.divmod(keys, n_nodes)
        met = -np.expm1(-boost * pair_dots(self._rows @ ceiling, self._rows, sources, targets))
        return keys[random.random(len(keys)) * met < self._probability(sources, targets)], None


def planted_mmsb(
    n: int,
    k: int,
    mean_degree: float,
    *,
    alpha: float = 0.1,
    pattern: str = "assortative",
    contrast: float = 10.0,
    sparsity: float = 0.0,
    directed: bool = False,
    prior: Prior | None = None,
    seed: int = 0,
) -> MMSB:
    """Dirichlet memberships, with blocks in a pattern whose highest is `contrast` times its lowest."""
    equal_groups(n, k)
    recorded, shape = (
        1 - check_sparsity(sparsity),
        block_pattern(pattern, k, number("contrast", contrast, 1), 1.0),
    )
    blocks = scaled_to_degree(shape, n, mean_degree, recorded) / recorded
    return MMSB(n, blocks, alpha=alpha, sparsity=sparsity, directed=directed, prior=prior, seed=seed)
