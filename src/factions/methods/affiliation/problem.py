"""What is fitted: the ties, and one of two accounts of how much nodes differ in degree.

In the *uniform* form the background ties all linked nodes alike. In the *degree-corrected* form each has a
propensity, which multiplies its rate in the background and, in the AGM, in its communities. Those must be stated,
so the two forms can be compared by the same objective. A node without ties has no part in either.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints
from factions.graph.observed import Observed
from factions.methods.affiliation.background import Exposure
from factions.methods.affiliation.network import Network, new_network
from factions.methods.affiliation.prices import Code
from factions.methods.affiliation.propensities import by_node, normalised, without_communities
from factions.methods.affiliation.strengths import FROM_NOISE, parameter_price
from factions.methods.affiliation.weights import N_GRADES, gradings_of


class Form(NamedTuple):
    corrected: bool
    exposure: Exposure
    scale: Floats  # by node
    price: float  # of the propensities
    nothing: float  # the objective without communities


@dataclass(frozen=True)
class Problem:
    data: Observed
    network: Network
    ties: sparse.csr_array  # for starts and proposals, in which a tie counts by the rank of its weight
    degrees: Floats
    ends: Ints  # the sources, and the targets
    forms: tuple[Form, ...]  # those allowed, the uniform one first
    code: Code
    baseline: float  # the objective of a uniform random graph, from which progress is measured
    node_keys: Ints  # random, so that their sum tells one set of nodes from another

    @property
    def soft(self) -> bool:
        return self.network.soft

    def form(self, corrected: bool) -> Form:
        return next(form for form in self.forms if form.corrected == corrected)

    @property
    def best_without_communities(self) -> Form:
        return max(self.forms, key=lambda form: form.nothing)

    def for_given_k(self) -> "Problem":
        """Too few communities leave ties over, which weak further memberships would take up. That is no sign of
        overlap, so its law is not learned. And a pair may have to serve as a community."""
        code = replace(self.code, learns_overlap=False)
        return replace(self, code=code, network=self.network._replace(least_size=2))

    def only(self, form: Form) -> "Problem":
        return replace(self, forms=(form,))

    def with_net_weights(self) -> "Problem":
        """Without the choice of taking weights as they are."""
        exposures = (replace(form.exposure, gradings=form.exposure.gradings[:1]) for form in self.forms)
        forms = (form._replace(exposure=each) for form, each in zip(self.forms, exposures, strict=True))
        return replace(self, forms=tuple(forms))

    def graded(self) -> "Problem":
        """The same ties as BigCLAM sees them."""
        forms = tuple(form._replace(scale=self.network.scale) for form in self.forms)
        return replace(self, network=self.network._replace(soft=True), forms=forms)

    def with_propensity(self, propensity: Floats) -> Form:
        """The degree-corrected form, with other propensities than those that suit no communities."""
        form = self.form(corrected=True)
        exposure = Exposure.of(self.data, propensity, form.exposure.gradings)
        return form._replace(exposure=exposure, scale=_scale(self.network, propensity))


def _scale(network: Network, propensity: Floats) -> Floats:
    """A prior can place a node without ties, and a member cannot have no strength."""
    if network.soft:
        return network.scale
    return np.asarray(np.maximum(propensity, propensity[propensity > 0].min(initial=1)), np.float32)


def _tie_matrix(network: Network, grades: Ints | None) -> sparse.csr_array:
    bounds, n_nodes = np.append(network.start, len(network.neighbour)).astype(np.int32), len(network.start)
    is_tie = network.edge < network.n_ties
    values = is_tie * (1.0 if grades is None else (grades.take(network.edge, mode="clip") + 0.5) / N_GRADES)
    parts = values, network.neighbour.view(np.int32), bounds
    ties = sparse.csr_array(parts, (n_nodes, n_nodes), copy=not is_tie.all())
    if not is_tie.all():
        ties.eliminate_zeros()
    return ties


def _degrees_price(degrees: Floats, gain: float) -> float:
    """The nats for propensities that give the linked nodes their degrees, and gain so much without communities.

    Communities change which propensities those are, but not what the degrees cost to state. That is the shorter of
    two codes: a Normal law, and a histogram, which suits degrees with several peaks or a long tail. From the
    histogram we take off what the likelihood has already spent on a degree, given its mean.
    """
    if not (n_nodes := len(degrees)):
        return 0.0
    by_law = n_nodes * float(parameter_price(np.array(gain / n_nodes)))
    values, counts = np.unique(degrees, return_counts=True)
    by_histogram = counts @ (
        np.log(n_nodes / counts) + values * np.log(values) - values - gammaln(values + 1)
    )
    by_histogram += (1 + np.log(counts) / 2).sum()  # each bar, to the precision of its count
    return max(min(by_law, float(by_histogram)), FROM_NOISE * n_nodes) + math.log(n_nodes) / 2


def _forms(data: Observed, network: Network, degrees: Floats, gradings: tuple[Ints, ...]) -> list[Form]:
    no_rates = np.zeros(data.n_edges, np.float32)
    propensity = normalised(without_communities(data, degrees), network.side)
    alike, apart = (Exposure.of(data, values, gradings) for values in (np.sign(degrees), propensity))
    uniform, corrected = (each.log_likelihood(each.alone, no_rates) for each in (alike, apart))
    price = _degrees_price(degrees[degrees > 0], corrected - uniform)
    return [
        Form(False, alike, network.scale, 0.0, uniform),
        Form(True, apart, _scale(network, propensity), price, corrected - price),
    ]


def new_problem(observed: Observed, soft: bool, corrected: bool | None = None) -> Problem:
    """Weights count only if `soft`. With `corrected` None, both forms are allowed."""
    gradings = gradings_of(observed) if soft else ()
    data = replace(observed, weights=None).undirected()
    network, degrees = new_network(data, soft), by_node(data).astype(float)
    both = _forms(data, network, degrees, gradings)
    forms = tuple(form for form in both if corrected in (None, form.corrected))
    ends = np.array([data.sources, data.targets], np.uint32)
    code = Code(data.n_nodes, int(np.count_nonzero(degrees)))
    ties = _tie_matrix(network, gradings[0] if gradings else None)
    keys = np.random.PCG64(0).random_raw(data.n_nodes)
    return Problem(data, network, ties, degrees, ends, forms, code, both[0].nothing, keys)
