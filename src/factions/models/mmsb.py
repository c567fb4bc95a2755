"""The mixed membership stochastic blockmodel."""

import math
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlogy

from factions.base.arrays import Flags, Floats, Ints, frozen
from factions.base.errors import InputError, number, one_of, whole_number
from factions.base.seeds import Seed, drawn_seed
from factions.graph.observed import Observed
from factions.models.base import Model, block_matrix, checked, drawn_blocks, node_rows, random_for
from factions.models.docstrings import with_model_parameters
from factions.models.meetings import Exposure
from factions.models.patterns import block_pattern, equal_groups, scaled_to_degree
from factions.models.sampling import Pools, draw_meetings, rate_of
from factions.models.sbm import check_weights
from factions.models.untied import Untied, pair_dots
from factions.priors.knowledge import with_fixed_shares
from factions.priors.prior import Pattern, Prior

Family = Literal["bernoulli", "poisson"]
_NEARLY_CERTAIN = 1 - 1e-12  # a certain tie would need an infinite rate
MEMBER_FROM = 0.1  # a smaller share in a role does not make a node a member, unless it is the node's largest
_ALPHA = 0.1  # by default: most nodes lean to one role, so the roles can be found, and many still mix
# A likelihood visits every pair if there are at most so many, or so many for each tie. Beyond both, it gives
# up exactness for the series, which takes time linear in the ties.
_MOST_PAIRS, _PAIRS_PER_TIE = 1e8, 100
_PAIRS_PER_MEETING = 20  # up to this, visiting every pair is taken to be cheaper than drawing meetings
_CELLS_AT_ONCE = 1 << 22  # pairs in one matrix product: fewer calls against 32 MB for each temporary
_SUM_TOLERANCE = 1e-6  # admits shares that were stored in single precision, but not a slip of the pen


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


@with_model_parameters
class MMSB(Model):
    """For each pair, both nodes draw a role from their memberships; the tie has chance (1 - sparsity) B[roles].

    Parameters
    ----------
    membership : pandas.DataFrame, mapping, array_like or int
        Nodes by roles, with rows that sum to one. Or a number of nodes, whose rows are drawn.
    blocks : array_like
        B, the chance of a tie between each two roles, or their mean count: k by k, and symmetric unless `directed`.
    family : {"bernoulli", "poisson"}, default "bernoulli"
        Whether ties are present or absent, or are counts with the mean (1 - sparsity) p' B q for memberships p, q.
    propensity, in_propensity : mapping or array_like, optional
        By node, or in the order of `nodes` once sorted. They correct for degree: a pair then meets at the rate
        t t' p' R q, where R is the rate that gives two nodes of propensity 1 and of one role each their entry of
        B. A tie is one meeting or more. A directed model may have other propensities for receiving.
    alpha : float or array_like, optional
        The Dirichlet parameter of drawn rows: one, or one for each role. By default 0.1.
    $sparsity $directed
    nodes : iterable or int, optional
        The ids of a matrix's rows; by default their numbers.
    role_coupling : float or array_like, optional
        Weights W on each pair of roles, which make a tie's chance p' (W * B) q / p' W q for memberships p and
        q. A number kappa means exp(kappa) on the diagonal and 1 elsewhere.
    $prior $seed

    Attributes
    ----------
    blocks, role_coupling : numpy.ndarray
        B and W, each k by k.
    degree_corrected : bool
        Whether it has propensities.
    alpha : numpy.ndarray or None
        One for each role; None if rows were given without it.

    References
    ----------
    Airoldi, Blei, Fienberg & Xing (2008), Mixed membership stochastic blockmodels.

    Examples
    --------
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
        family: Family = "bernoulli",
        propensity: Any = None,
        in_propensity: Any = None,
        alpha: Any = None,
        sparsity: float = 0.0,
        directed: bool = False,
        nodes: Any = None,
        role_coupling: Any = None,
        prior: Prior | None = None,
        seed: Seed = 0,
    ) -> None:
        seed = drawn_seed(seed)
        one_of("family", family, get_args(Family))
        if in_propensity is not None and not directed:
            raise InputError("in_propensity applies only to a directed model.")
        self.family, highest = family, 1.0 if family == "bernoulli" else np.inf
        if isinstance(membership, int | np.integer):
            weights = check_alpha(
                _ALPHA if alpha is None else alpha, len(np.atleast_1d(checked("blocks", blocks)))
            )
            random, alpha = random_for("groups", seed), weights
            membership = random.dirichlet(weights, whole_number("The number of nodes", membership, 1))
        ids, rows = node_rows("membership", membership, nodes)
        super().__init__(ids, directed, seed)
        rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
        if (off := np.abs(rows.sum(axis=1) - 1) > _SUM_TOLERANCE).any():
            node = int(np.argmax(off))
            raise InputError(
                f"Memberships must sum to one, and those of '{ids[node]}' sum to {rows[node].sum():g}."
            )
        self._rows, self.k, self.sparsity = frozen(rows), rows.shape[1], check_sparsity(sparsity)
        self.alpha = None if alpha is None else check_alpha(alpha, self.k)
        self.blocks = block_matrix("blocks", blocks, self.k, directed, 0, highest)
        coupling = self._known(Prior(role_coupling=role_coupling), self.k)[0].coupling
        if prior is not None:
            known, random = self._known(prior, self.k)
            fixed, imagined = known.mixes(len(ids))
            believed, rows = imagined.any(axis=1), np.array(rows)
            # With a tiny alpha every draw of a row can underflow, and the row must not sum to 0.
            draws = random.gamma(imagined[believed] + (_ALPHA if self.alpha is None else self.alpha)) + 1e-300
            rows[believed] = draws / draws.sum(axis=1, keepdims=True)
            self._rows, coupling = (
                frozen(with_fixed_shares(rows, fixed)),
                coupling if prior.role_coupling is None else known.coupling,
            )
            self.blocks = block_matrix(
                "blocks", drawn_blocks(self.blocks, known, directed, random), self.k, directed, 0, highest
            )
        if isinstance(coupling, str):
            raise InputError("Only a fit can estimate role_coupling. Give a model a number or a matrix.")
        self._is_coupled, self._chances = coupling is not None, self.blocks * (1 - self.sparsity)
        self.role_coupling = frozen(np.ones((self.k, self.k)) if coupling is None else coupling)
        self.degree_corrected = propensity is not None or in_propensity is not None
        self._counts_meetings = self.degree_corrected or family == "poisson"
        self._outward = self._by_node("propensity", propensity)
        self._inward = (
            self._outward if in_propensity is None else self._by_node("in_propensity", in_propensity)
        )
        # What is averaged over a pair's roles: the chance of a tie, or the rate of meetings.
        self._rates = self._chances
        if self.degree_corrected and family == "bernoulli":
            self._rates = rate_of(np.minimum(self._chances, _NEARLY_CERTAIN))

    @property
    def membership(self) -> pd.DataFrame:
        """Each node's share in each role."""
        return pd.DataFrame(self._rows, self._ids.rename("node"), copy=True)

    @property
    def propensity(self) -> pd.Series:
        """Each node's factor on the rate of its ties, or of those that it sends. It is 1 without correction."""
        return pd.Series(self._outward, self._ids.rename("node"), copy=True)

    @property
    def in_propensity(self) -> pd.Series:
        """The same for the ties that a node receives."""
        return pd.Series(self._inward, self._ids.rename("node"), copy=True)

    def _members(self) -> Flags:
        return np.asarray(self._rows >= np.minimum(self._rows.max(axis=1, keepdims=True), MEMBER_FROM))

    def _truth(self) -> Any:
        return [frozenset(self._ids[members].tolist()) for members in self._members().T]

    def truth_table(self) -> pd.DataFrame:
        """Each node's strongest role, and any other in which its share is at least 0.1.

        Returns
        -------
        pandas.DataFrame
            The columns `node`, `group` and `membership`.

        Examples
        --------
        >>> from factions.models import MMSB
        >>> MMSB([[0.95, 0.05], [0.5, 0.5]], 0.5).truth_table()["node"].tolist()
        [0, 1, 1]
        """
        nodes, roles = np.nonzero(self._members())
        return pd.DataFrame(
            {"node": self._ids.take(nodes), "group": roles, "membership": self._rows[nodes, roles]}
        )

    def _over_roles(self, sources: Ints, targets: Ints) -> Floats:
        means = pair_dots(self._rows @ (self.role_coupling * self._rates), self._rows, sources, targets)
        if self._is_coupled:
            means /= pair_dots(self._rows @ self.role_coupling, self._rows, sources, targets)
        return means

    def _pair_rates(self, sources: Ints, targets: Ints) -> Floats:
        return np.asarray(self._over_roles(sources, targets) * self._outward[sources] * self._inward[targets])

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        if self._counts_meetings:
            return -np.expm1(-self._pair_rates(sources, targets))
        return np.minimum(self._over_roles(sources, targets), 1.0)

    def _log_likelihood(self, data: Observed) -> float:
        if self._counts_meetings:
            return self._log_likelihood_of_meetings(data)
        if self._is_coupled or data.n_nodes**2 <= max(_MOST_PAIRS, _PAIRS_PER_TIE * data.n_edges):
            untied = Untied(data).exact(
                self._rows, self._chances, self.role_coupling if self._is_coupled else None
            )
            return float(np.log(self._probability(data.sources, data.targets)).sum() + untied.value)
        chances = np.minimum(self._chances, 1 - 1e-9)  # the series takes ln(1 - B)
        tied, untied = Untied(data).by_series(self._rows, chances, bend=0.5)
        return tied.value + untied.value

    def _log_likelihood_of_meetings(self, data: Observed) -> float:
        check_weights(data.weights, self.family)
        exposure, propensity = Exposure(data), np.column_stack([self._outward, self._inward])
        if self._is_coupled:
            total = exposure.coupled_rates(self._rows, self._rates, self.role_coupling, propensity)
        else:
            total = (exposure.by_roles(self._rows, propensity) * self._rates).sum()
        rates = self._pair_rates(data.sources, data.targets)
        if self.family == "bernoulli":
            return float((np.log(-np.expm1(-rates)) + rates).sum() - total)
        counts = np.ones(data.n_edges) if data.weights is None else data.weights
        return float((xlogy(counts, rates) - gammaln(counts + 1)).sum() - total)

    def _draw_counts(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        """If roles are coupled, meetings are drawn at a rate above each pair's own, and thinned down to it."""
        n_nodes, (nodes, roles), cells = len(self._ids), np.nonzero(self._rows), np.nonzero(self._rates)
        ceiling = self._rates * self.role_coupling / self.role_coupling.min()
        senders, receivers = (
            Pools(roles, nodes, self._rows[nodes, roles] * factor[nodes], self.k)
            for factor in (self._outward, self._inward)
        )
        patches = cells[0], cells[1], ceiling[cells]
        keys, counts = draw_meetings(senders, receivers, patches, n_nodes, self.directed, random, self._side)
        if self._is_coupled:
            ends = np.divmod(keys, n_nodes)
            kept = self._over_roles(*ends) / pair_dots(self._rows @ ceiling, self._rows, *ends)
            counts = random.binomial(counts.astype(np.int64), np.minimum(kept, 1.0))
        return keys[counts > 0], counts[counts > 0].astype(float) if self.family == "poisson" else None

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
        if self._counts_meetings:
            return self._draw_counts(random)
        n_nodes, sizes = len(self._ids), self._rows.sum(axis=0)
        densest = min(float(self._chances.max()), _NEARLY_CERTAIN)
        boost = -math.log1p(-densest) / densest if densest else 1.0
        ceiling = self._chances * self.role_coupling / self.role_coupling.min()  # of any pair's chance
        if n_nodes**2 <= _PAIRS_PER_MEETING * boost * (sizes @ ceiling @ sizes):
            return self._draw_every_pair(random), None
        nodes, roles = np.nonzero(self._rows)
        pools, cells = Pools(roles, nodes, self._rows[nodes, roles], self.k), np.nonzero(self._chances)
        patches = cells[0], cells[1], boost * ceiling[cells]
        keys = draw_meetings(pools, pools, patches, n_nodes, self.directed, random, self._side)[0]
        sources, targets = np.divmod(keys, n_nodes)
        met = -np.expm1(-boost * pair_dots(self._rows @ ceiling, self._rows, sources, targets))
        return keys[random.random(len(keys)) * met < self._probability(sources, targets)], None


@with_model_parameters
def planted_mmsb(
    n: int,
    k: int,
    mean_degree: float,
    *,
    alpha: float = _ALPHA,
    pattern: Pattern = "assortative",
    contrast: float = 10.0,
    sparsity: float = 0.0,
    directed: bool = False,
    prior: Prior | None = None,
    seed: Seed = 0,
) -> MMSB:
    """A mixed membership model with Dirichlet memberships, and blocks in a pattern.

    Parameters
    ----------
    $n $k $mean_degree
    alpha : float, default 0.1
        The Dirichlet parameter. The larger it is, the more each node mixes roles.
    $pattern $contrast $sparsity $directed $prior $seed

    Returns
    -------
    MMSB
        The model. Its `sample` draws a network.

    References
    ----------
    Airoldi, Blei, Fienberg & Xing (2008), Mixed membership stochastic blockmodels.

    Examples
    --------
    >>> from factions.models import planted_mmsb
    >>> planted_mmsb(100, 2, mean_degree=10, contrast=9).blocks.round(3).tolist()
    [[0.18, 0.02], [0.02, 0.18]]
    """
    equal_groups(n, k)
    recorded, shape = (
        1 - check_sparsity(sparsity),
        block_pattern(pattern, k, number("contrast", contrast, 1), 1.0),
    )
    blocks = scaled_to_degree(shape, n, mean_degree, recorded) / recorded
    return MMSB(n, blocks, alpha=alpha, sparsity=sparsity, directed=directed, prior=prior, seed=seed)
