"""What every model offers."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Floats, Ints, frozen
from factions.base.errors import InputError, one_of, whole_number
from factions.base.seeds import Seed, drawn_seed
from factions.base.words import counted, listed
from factions.graph.data import Origin
from factions.graph.graph import Graph
from factions.graph.groupings import as_grouping
from factions.graph.ids import as_index, canonical_order, find, locate
from factions.graph.notes import Note
from factions.graph.observed import Observed, can_be_tied, observe
from factions.graph.sides import Sides
from factions.graph.unobserved import as_pairs
from factions.io.reading import as_graph
from factions.priors.knowledge import Knowledge, resolve
from factions.priors.prior import Prior


def random_for(use: Literal["groups", "prior"], seed: int) -> np.random.Generator:
    """A stream of its own for each use, so that the ties drawn with the same seed are independent of both."""
    return np.random.default_rng([seed, 1 if use == "groups" else 2])


def checked(name: str, values: Any, low: float = -np.inf, high: float = np.inf) -> Floats:
    """Parameters as a read-only array of finite numbers within bounds."""
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, in rows of equal length.") from None
    bad = ~(np.isfinite(numbers) & (numbers >= low) & (numbers <= high))
    if bad.any():
        bounds = f" in [{low:g}, {high:g}]" if high < np.inf else " and not negative" if low == 0 else ""
        raise InputError(f"{name} must be finite{bounds}, but holds {numbers[bad].flat[0]:g}.")
    return frozen(numbers)


def listed_nodes(name: str, nodes: Any) -> tuple[pd.Index, Ints]:
    """The ids in canonical order, and that order. A number stands for so many nodes, counted from 0."""
    ids = as_index(np.arange(whole_number(name, nodes, 0)) if isinstance(nodes, int | np.integer) else nodes)
    if not ids.is_unique:
        raise InputError(f"{name} lists the node '{ids[ids.duplicated()][0]}' twice.")
    order = canonical_order(ids)
    return ids.take(order), order


def node_rows(name: str, values: Any, nodes: Any) -> tuple[pd.Index, Any]:
    """A table of numbers, none negative, with a row for each node: the ids and the rows, in canonical order."""
    if isinstance(values, Mapping):
        if nodes is not None:
            raise InputError(f"The keys of {name} already name its nodes. Leave out nodes.")
        nodes, values = values.keys(), list(values.values())
    if isinstance(values, pd.DataFrame) and nodes is None:
        nodes = values.index
    if sparse.issparse(values):
        values = sparse.csr_array(values)
        checked(name, values.data, 0)
    else:
        values = checked(name, values, 0)
    ids, order = listed_nodes(name, (values.shape[0] if values.ndim else 0) if nodes is None else nodes)
    if values.ndim != 2 or values.shape[0] != len(ids):
        raise InputError(f"{name} needs a row for each node and a column for each group.")
    return ids, values[order]


def block_matrix(name: str, values: Any, k: int, directed: bool, low: float, high: float) -> Floats:
    """A k by k matrix, from a matrix or from one number for every cell."""
    matrix = checked(name, values, low, high)
    if matrix.shape not in ((), (k, k)):
        raise InputError(
            f"{name} must be {k} by {k}, a row and a column for each group, not of shape {matrix.shape}."
        )
    if not directed and not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):  # equal but for rounding
        raise InputError(
            f"{name} must be symmetric in an undirected model. For an asymmetric one, pass directed=True."
        )
    return np.broadcast_to(matrix, (k, k))


def drawn_blocks(blocks: Floats, knowledge: Knowledge, directed: bool, random: np.random.Generator) -> Floats:
    """Fixed cells are kept, believed ones are drawn about their means, and the rest bend to the pattern."""
    is_soft = np.isfinite(knowledge.block_weight) & (knowledge.block_weight > 0)
    weight, mean = np.where(is_soft, knowledge.block_weight, 1.0), np.nan_to_num(knowledge.block_mean)
    draws = random.gamma(mean * weight) / weight
    draws = np.minimum(draws, np.where(mean <= 1, 1, np.inf))
    draws = draws if directed else np.triu(draws) + np.triu(draws, 1).T
    fixed_only = replace(knowledge, block_weight=np.where(is_soft, 0.0, knowledge.block_weight))
    return fixed_only.constrain(np.where(is_soft, draws, blocks), np.ones(blocks.shape))


def _sides_of(ids: pd.Index, given: Any) -> Sides | None:
    if isinstance(given, Graph):
        if given.side_of is None:
            return None
        at = slice(None) if given.ids is ids else locate(given.ids, ids, "sides")
        first, second = given.side_names
        return Sides((first, second), given.side_of[at], None if given.own_ids is None else given.own_ids[at])
    if not isinstance(given, Mapping | pd.Series):
        raise InputError("sides takes a mapping from each node to its side, or a network with two modes.")
    values = pd.Series(list(given.values())) if isinstance(given, Mapping) else given
    side_of, names = pd.factorize(values)
    at = find(as_index(list(given.keys())), ids)
    if len(names) != 2 or (at < 0).any() or (side_of < 0).any():
        raise InputError("sides must put every node of the model on one of exactly two sides.")
    first, second = map(str, names)
    return Sides((first, second), side_of[at].astype(np.int8))


class Model(ABC):
    """A distribution over networks on fixed nodes, in which pairs are independent.

    It is not made directly: use one of its subclasses, or a fit's `model`.

    Attributes
    ----------
    nodes : tuple
        The node ids, in canonical order.
    k : int
        The number of groups.
    directed : bool
        Whether each direction of a pair is drawn separately.
    seed : int
        The number that drew whatever the arguments left open.

    Examples
    --------
    >>> import factions as fx
    >>> model = fx.sbm(fx.example("karate"), 2).model
    >>> isinstance(model, fx.models.Model), model.sample().n_nodes
    (True, 34)
    """

    k: int
    _title: ClassVar[str]
    _ignores_direction: ClassVar[bool] = False
    _sides: Sides | None = None

    def __init__(self, ids: pd.Index, directed: bool, seed: Seed) -> None:
        one_of("directed", directed, (True, False))
        if not len(ids):
            raise InputError("A model needs at least one node.")
        self._ids, self.directed, self.seed = ids, directed, drawn_seed(seed)

    @property
    def nodes(self) -> tuple[Any, ...]:
        """The node ids, in canonical order."""
        return tuple(self._ids.tolist())

    @property
    def _side(self) -> Ints | None:
        return None if self._sides is None else self._sides.side_of

    def with_sides(self, sides: Any) -> Self:
        """Give the same model for two modes, in which no pair within a side can be tied.

        Parameters
        ----------
        sides : mapping, pandas.Series or Graph
            Each node's side, under two names; or a network that has the model's nodes, to take its sides.

        Returns
        -------
        Model
            A copy, whose samples have two modes.

        Examples
        --------
        >>> from factions.models import SBM
        >>> model = SBM([3], [[0.5]]).with_sides({0: "plant", 1: "plant", 2: "insect"})
        >>> model.edge_probability([(0, 1), (0, 2)]).round(3).tolist()
        [0.0, 0.5]
        """
        model = copy.copy(self)
        model._sides = _sides_of(self._ids, sides)
        return model

    @abstractmethod
    def _probability(self, sources: Ints, targets: Ints) -> Floats: ...

    @abstractmethod
    def _log_likelihood(self, data: Observed) -> float: ...

    @abstractmethod
    def _draw(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        """The sorted keys of the edges, and their weights if any."""

    @abstractmethod
    def _truth(self) -> Any: ...

    def _known(self, prior: Prior, k: int, names: Any = None) -> tuple[Knowledge, np.random.Generator]:
        """A prior over this model's nodes and groups, and the random numbers to draw what it leaves open."""
        if not isinstance(prior, Prior):
            raise InputError("prior takes fx.Prior(...).")
        counts = len(prior.k) if isinstance(prior.k, list) else prior.k
        if counts is not None and k not in ([counts] if isinstance(counts, int) else counts):
            raise InputError(f"The model has {k} groups, which the prior's k does not allow.")
        return resolve(prior, self._ids, k, self.directed, names), random_for("prior", self.seed)

    def _by_node(self, name: str, values: Any, neutral: float = 1.0, low: float = 0.0) -> Floats:
        if values is None:
            return np.full(len(self._ids), neutral)
        is_keyed = isinstance(values, Mapping | pd.Series)
        numbers = checked(name, list(values.values()) if isinstance(values, Mapping) else values, low)
        if numbers.shape != (len(self._ids),):
            raise InputError(f"{name} needs one number for each of the {len(self._ids):,} nodes.")
        return frozen(numbers[np.argsort(locate(self._ids, values.keys(), name))]) if is_keyed else numbers

    def _with_nodes(self, ids: pd.Index) -> "Model":
        """The same model over more nodes, where that has a meaning."""
        raise InputError(f"The network has nodes that the model lacks: {listed(ids)}.")

    def _notes(self) -> tuple[Note, ...]:
        return ()

    def truth_table(self) -> pd.DataFrame:
        """The planted groups, a row for each membership.

        Returns
        -------
        pandas.DataFrame
            The columns `node` and `group`.

        Examples
        --------
        >>> from factions.models import SBM
        >>> model = SBM({"a": 0, "b": 0, "c": 1}, [[0.9, 0.1], [0.1, 0.9]])
        >>> model.truth_table().to_numpy().tolist()
        [['a', 0], ['b', 0], ['c', 1]]
        """
        truth = as_grouping(self._truth(), "truth")
        return pd.DataFrame({"node": truth.ids.take(truth.node), "group": truth.names.take(truth.group)})

    def edge_probability(self, pairs: Any) -> Floats:
        """For each pair of node ids, the chance of a tie from the first to the second.

        Parameters
        ----------
        pairs : iterable of pairs
            Ids of the model's nodes. A node is never tied to itself.

        Returns
        -------
        numpy.ndarray
            A probability for each pair, in their order.

        Examples
        --------
        >>> from factions.models import SBM
        >>> model = SBM({"a": 0, "b": 0, "c": 1}, [[0.9, 0.1], [0.1, 0.9]])
        >>> model.edge_probability([("a", "b"), ("a", "c")]).round(3).tolist()
        [0.9, 0.1]
        """
        ends = locate(self._ids, [end for pair in as_pairs("pairs", pairs) for end in pair], "pairs")
        sources, targets = ends[::2], ends[1::2]
        return np.where(can_be_tied(sources, targets, self._side), self._probability(sources, targets), 0.0)

    def log_likelihood(self, g: Any) -> float:
        """The log of the chance of a network, over its observed pairs.

        Parameters
        ----------
        g : Graph, path or network
            A `Graph`, or anything that `read` takes. A node of the model that it lacks has no ties.

        Returns
        -------
        float
            In nats; minus infinity if the model cannot give this network.

        Examples
        --------
        >>> from factions.models import SBM
        >>> model = SBM({"a": 0, "b": 0, "c": 1}, [[0.9, 0.1], [0.1, 0.9]])
        >>> round(model.log_likelihood([("a", "b")]), 3)  # three pairs, each with chance 0.9
        -0.316
        """
        return self._log_likelihood_of(as_graph(g))

    def _log_likelihood_of(self, graph: Graph) -> float:
        if graph.directed != self.directed and not (graph.directed and self._ignores_direction):
            kinds = ("directed", "undirected") if self.directed else ("undirected", "directed")
            raise InputError(
                f"The model is {kinds[0]} and the network {kinds[1]}. Pass directed= to one of them."
            )
        position = find(self._ids, graph.ids)
        if (position < 0).any():
            return self._with_nodes(graph.ids[position < 0]).log_likelihood(graph)
        data = observe(graph)
        if self._side is None and data.side is not None and graph.n_nodes < len(self._ids):
            raise InputError(
                "The network has two modes and lacks nodes of the model. Use with_sides on the model."
            )
        if self._side is not None:
            side = self._side[position]
            if not can_be_tied(data.sources, data.targets, side).all():
                return -np.inf
            across = can_be_tied(data.hidden_sources, data.hidden_targets, side)
            data = replace(
                data, hidden_sources=data.hidden_sources[across], hidden_targets=data.hidden_targets[across]
            )
        with np.errstate(divide="ignore"):  # an impossible network has log-likelihood -inf
            return self._log_likelihood(data.renumbered(position, len(self._ids), self._side))

    def sample(self, seed: Seed = 0) -> Graph:
        """Draw a network, in time linear in its edges.

        Parameters
        ----------
        seed : int, numpy.random.Generator or None, default 0
            Draws the ties. From a generator or None a number is drawn, and the network's summary names it.

        Returns
        -------
        Graph
            On all the model's nodes. Its `truth` holds the planted groups.

        Examples
        --------
        >>> from factions.models import SBM
        >>> g = SBM([3, 2], [[1, 0], [0, 1]]).sample()
        >>> g.n_edges, g.truth
        (4, {0: 0, 1: 0, 2: 0, 3: 1, 4: 1})
        """
        seed = drawn_seed(seed)
        origin = Origin(f"a sample of the {self._title} (seed {seed})", self._notes())
        return self._sample(np.random.default_rng(seed), origin)

    def _sample(self, random: np.random.Generator, origin: Origin) -> Graph:
        keys, weights = self._draw(random)
        sources, targets = (end.astype(np.int32) for end in np.divmod(keys, len(self._ids)))
        graph = Graph(
            self._ids, sources, targets, self.directed, weights, known_groups=self._truth(), origin=origin
        )
        if self._sides is None:
            return graph
        names, side_of, own_ids = self._sides
        across = can_be_tied(sources, targets, side_of)
        return replace(
            graph,
            sources=sources[across],
            targets=targets[across],
            weights=None if weights is None else weights[across],
            side_of=side_of,
            side_names=names,
            own_ids=own_ids,
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {counted(len(self._ids), 'node')}, {'' if self.directed else 'un'}directed>"
