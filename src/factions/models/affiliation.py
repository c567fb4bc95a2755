"""The affiliation graph model and BigCLAM: each shared community gives a pair its own chance of a tie."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from factions.base.arrays import Flags, Floats, Ints, offsets, spans
from factions.base.errors import InputError, number
from factions.base.seeds import Seed
from factions.graph.groupings import as_grouping
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence, pairs_by_shared_groups
from factions.models.base import Model, checked, listed_nodes, node_rows
from factions.models.docstrings import with_model_parameters
from factions.models.sampling import Pools, draw_meetings, rate_of
from factions.priors.prior import Prior
from factions.runtime.memory import require_memory

_PAIRS_AT_ONCE = 1 << 19  # more would spread SciPy's overhead further, but need larger copies of rows
# Untied pairs are a difference of large sums. Below this share of a community's pairs, they are rounding error.
_ROUNDING = 1e-12


def untied_apart(members: sparse.csr_array, propensity: Floats, data: Observed) -> float:
    """The sum of the propensities' products over the observed pairs that have no tie and share no community."""

    def all_among(flags: Flags) -> float:
        nodes = np.flatnonzero(flags)
        return float(pairs_by_shared_groups(members[nodes], weights=propensity[nodes])[0, 0])

    def among(flags: Flags) -> float:
        sides = () if data.side is None else (data.side == 0, data.side == 1)
        return all_among(flags) - sum(all_among(flags & side) for side in sides)

    untied = mass = among(data.receives)
    if data.directed:  # a pair counts once for each of its nodes that could send
        untied += among(data.sends) - among(data.receives & ~data.sends)
    for sources, targets in (data.sources, data.targets), (data.hidden_sources, data.hidden_targets):
        for chunk in spans(len(sources), _PAIRS_AT_ONCE):
            is_apart = members[sources[chunk]].multiply(members[targets[chunk]]).sum(axis=1) == 0
            untied -= float(is_apart @ (propensity[sources[chunk]] * propensity[targets[chunk]]))
    return untied if untied > _ROUNDING * mass else 0.0


class _Affiliations(Model):
    """Ties meet at a rate that sums, over communities, the community's rate times both nodes' strengths."""

    _ignores_direction = True

    def __init__(
        self,
        ids: pd.Index,
        members: sparse.csr_array,
        rates: Floats,
        epsilon: float,
        directed: bool,
        seed: Seed,
        propensity: Any = None,
    ) -> None:
        super().__init__(ids, directed, seed)
        self.degree_corrected, self._propensity = (
            propensity is not None,
            self._by_node("propensity", propensity),
        )
        self.k, self.epsilon = members.shape[1], number("epsilon", epsilon, 0, 1)
        self._members, self._rates, self._background = members, rates, float(rate_of(np.array(self.epsilon)))

    def _keep(self, prior: Prior | None) -> None:
        """Draw the memberships that a prior speaks of. A newcomer has its community's mean strength."""
        if prior is None:
            return
        known, random = self._known(prior, self.k)
        prior.refuse(f"The {self._title}", "blocks", "pattern", "role_coupling")
        rows, groups = np.nonzero(~np.isnan(known.shares) | known.excluded)
        joins = random.random(len(rows)) < expit(known.member_odds()[rows, groups])
        # The tiny terms give an empty community a mean strength of 1.
        typical = (self._members.sum(axis=0) + 1e-9) / ((self._members > 0).sum(axis=0) + 1e-9)
        members = self._members.tolil()
        for node, group, is_member in zip(known.nodes[rows], groups, joins, strict=True):
            members[node, group] = is_member * (members[node, group] or typical[group])
        self._members = members.tocsr()

    def _shared(self, sources: Ints, targets: Ints, values: Floats | None) -> Floats:
        """For each pair, the sum over communities of a value times both strengths. With None, each community's sum."""
        parts = [np.zeros(0 if values is not None else (1, self.k))]
        for first in range(0, len(sources), _PAIRS_AT_ONCE):
            chunk = slice(first, first + _PAIRS_AT_ONCE)
            both = self._members[sources[chunk]].multiply(self._members[targets[chunk]])
            parts.append(both @ values if values is not None else both.sum(axis=0)[None])
        return np.concatenate(parts) if values is not None else np.concatenate(parts).sum(axis=0)

    def _untied_cost(self, data: Observed) -> float:
        """Minus the log of the chance that the communities make no tie in any observed pair that has none."""
        masses = np.zeros(self.k)
        for ends in data.ends:
            sending, receiving = (self._members.multiply(flags[:, None]) for flags in ends)
            masses += sending.sum(axis=0) * receiving.sum(axis=0) - sending.multiply(receiving).sum(axis=0)
        masses = masses / (1 if data.directed else 2)
        untied = masses - self._shared(data.sources, data.targets, None)
        untied -= self._shared(data.hidden_sources, data.hidden_targets, None)
        has_room = untied > _ROUNDING * masses  # a clique has none, and its rate may be infinite
        return float((self._rates[has_room] * untied[has_room]).sum())

    def _products(self, sources: Ints, targets: Ints) -> Floats:
        return np.asarray(self._propensity[sources] * self._propensity[targets])

    def _background_rates(self, sources: Ints, targets: Ints) -> Floats:
        products = self._products(sources, targets)
        return np.asarray(
            np.where(products > 0, self._background, 0.0) * products
        )  # the rate may be infinite

    def _background_pairs(self, data: Observed) -> float:
        """The sum of the propensities' products over the observed pairs without a tie to which epsilon applies."""
        mass = data.pair_mass(self._propensity, self._propensity)
        untied = mass - float(self._products(data.sources, data.targets).sum())
        return untied if untied > _ROUNDING * mass else 0.0

    def _log_likelihood(self, data: Observed) -> float:
        data = data if self.directed else data.undirected()
        untied = self._background_pairs(data) if self.epsilon else 0
        tied = np.log(self._probability(data.sources, data.targets)).sum()
        return float(tied - self._untied_cost(data) - (untied * self._background if untied else 0.0))

    def _draw_from(self, members: sparse.sparray, rates: Floats, random: np.random.Generator) -> Ints:
        entries, each = members.tocoo(), np.arange(len(rates))
        pools = Pools(entries.col, entries.row, entries.data, len(rates))
        patches = each, each, rates
        return draw_meetings(pools, pools, patches, len(self._ids), self.directed, random, self._side)[0]

    def _draw_background(self, random: np.random.Generator) -> Ints:
        return self._draw_from(
            sparse.coo_array(self._propensity[:, None]), np.array([self._background]), random
        )

    def _draw(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        return np.union1d(
            self._draw_from(self._members, self._rates, random), self._draw_background(random)
        ), None

    @property
    def communities(self) -> tuple[frozenset[Any], ...]:
        """The nodes that have any strength in each community."""
        columns = self._members.tocsc()
        ids, bounds = self._ids.take(columns.indices).tolist(), offsets(np.diff(columns.indptr)).tolist()
        return tuple(frozenset(ids[bounds[number] : bounds[number + 1]]) for number in range(self.k))

    @property
    def propensity(self) -> pd.Series:
        """Each node's propensity for ties; 1 without degree correction."""
        return pd.Series(self._propensity, self._ids.rename("node"), copy=True)

    def _truth(self) -> Any:
        return list(self.communities)


@with_model_parameters
class AGM(_Affiliations):
    """A pair is tied with probability 1 - prod(1 - p) over the communities that it shares, or else `epsilon`.

    Parameters
    ----------
    communities : list of sets, or mapping
        The members of each community. They may overlap.
    p : float, array_like or mapping
        The chance that a community ties two of its members: one, or one for each, in order or by name.
    epsilon : float, default 1e-8
        The chance of a tie in a pair that shares no community. The default adds almost no ties, and leaves no
        network impossible; it may be 0.
    nodes : iterable or int, optional
        Every node, those in no community too. Without it, a network's other nodes are in no community.
    propensity : mapping or array_like, optional
        By node, to correct for degree. The product t of a pair's two turns `epsilon` into
        1 - (1 - epsilon) ** t. It does the same to p, with each taken relative to the community's mean.
    $directed $prior $seed

    Attributes
    ----------
    p : numpy.ndarray
        One for each community.
    epsilon : float
        As given.

    References
    ----------
    Yang & Leskovec (2012), Community-affiliation graph model for overlapping network community detection.

    Examples
    --------
    >>> from factions.models import AGM
    >>> AGM([{1, 2, 3}, {2, 3}], [0.5, 0.5], epsilon=0).edge_probability([(1, 2), (2, 3)]).tolist()
    [0.5, 0.75]
    """

    _title = "affiliation graph model"

    def __init__(
        self,
        communities: Any,
        p: Any,
        *,
        epsilon: float = 1e-8,
        nodes: Any = None,
        propensity: Any = None,
        directed: bool = False,
        prior: Prior | None = None,
        seed: Seed = 0,
    ) -> None:
        cover = as_grouping(communities, "communities")
        self._lists_all_nodes = nodes is not None or propensity is not None
        if nodes is not None:
            cover = cover.on(listed_nodes("nodes", nodes)[0], "communities")
        if isinstance(p, Mapping | pd.Series) and set(p.keys()) == set(cover.names):
            p = [p[name] for name in cover.names]
        chances = checked("p", p, 0, 1)
        if chances.shape not in ((), (cover.k,)):
            raise InputError(f"p needs one number, or one for each of the {cover.k:,} communities.")
        self.p = np.broadcast_to(chances, cover.k)
        members = incidence(cover.node, cover.group, len(cover.ids), cover.k)
        super().__init__(cover.ids, members, rate_of(self.p), epsilon, directed, seed, propensity)
        self._keep(prior)
        if self.degree_corrected:
            members = self._members
            own, column = np.repeat(self._propensity, np.diff(members.indptr)), members.indices
            means = np.bincount(column, own)[column] / np.bincount(column)[column]
            members.data = own / np.where(means > 0, means, 1.0)

    def _with_nodes(self, ids: pd.Index) -> Model:
        if self._lists_all_nodes:
            return super()._with_nodes(ids)
        nodes = [*self.nodes, *ids]
        return AGM(self.communities, self.p, epsilon=self.epsilon, nodes=nodes, directed=self.directed)

    def _share_none(self, sources: Ints, targets: Ints) -> Ints:
        return np.asarray(self._shared(sources, targets, np.ones(self.k)) == 0)

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        chances = -np.expm1(-self._shared(sources, targets, self._rates))
        apart = (
            -np.expm1(-self._background_rates(sources, targets)) if self.degree_corrected else self.epsilon
        )
        return np.where(self._share_none(sources, targets), apart, chances)

    def _background_pairs(self, data: Observed) -> float:
        return untied_apart(self._members, self._propensity, data)

    def _draw_background(self, random: np.random.Generator) -> Ints:
        keys = super()._draw_background(random)
        return np.asarray(keys[self._share_none(*np.divmod(keys, len(self._ids)))])


@with_model_parameters
class BigCLAM(_Affiliations):
    """A pair is tied with probability 1 - (1 - epsilon) exp(-F_u . F_v), for strengths F >= 0.

    Parameters
    ----------
    strengths : pandas.DataFrame, mapping, array_like or sparse matrix
        F, with a row for each node and a column for each community.
    epsilon : float, default 1e-8
        Every pair's chance of a tie apart from the communities. The default adds almost no ties, and leaves no
        network impossible; it may be 0.
    nodes : iterable or int, optional
        The ids of a matrix's rows; by default their numbers.
    propensity : mapping or array_like, optional
        By node, to correct for degree. The product t of a pair's two turns `epsilon` into
        1 - (1 - epsilon) ** t.
    $directed $prior $seed

    References
    ----------
    Yang & Leskovec (2013), Overlapping community detection at scale: a nonnegative matrix factorization approach.

    Examples
    --------
    >>> from factions.models import BigCLAM
    >>> BigCLAM([[1, 0], [1, 2], [0, 0]], epsilon=0).edge_probability([(0, 1), (0, 2)]).round(3).tolist()
    [0.632, 0.0]
    """

    _title = "BigCLAM model"

    def __init__(
        self,
        strengths: Any,
        *,
        epsilon: float = 1e-8,
        nodes: Any = None,
        propensity: Any = None,
        directed: bool = False,
        prior: Prior | None = None,
        seed: Seed = 0,
    ) -> None:
        ids, rows = node_rows("strengths", strengths, nodes)
        members = sparse.csr_array(rows, dtype=np.float64)
        members.eliminate_zeros()
        super().__init__(ids, members, np.ones(members.shape[1]), epsilon, directed, seed, propensity)
        self._keep(prior)

    @property
    def sparse_strengths(self) -> sparse.csr_array:
        """F as a sparse matrix, for a large network. Rows are in the order of `nodes`."""
        return self._members.copy()

    @property
    def strengths(self) -> pd.DataFrame:
        """F as a table of nodes by communities."""
        require_memory(
            8.0 * len(self._ids) * self.k, "The table of strengths", "Use .sparse_strengths instead."
        )
        return pd.DataFrame(self._members.toarray(), self._ids.rename("node"))

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        rates = self._background_rates(sources, targets) + self._shared(sources, targets, self._rates)
        return np.asarray(-np.expm1(-rates))
