"""The order in which Girvan-Newman removes edges."""

from typing import Any

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.methods.girvan_newman import peeling
from factions.methods.girvan_newman.detours import new_probe
from factions.methods.girvan_newman.hops import REROUTED, Demand
from factions.methods.girvan_newman.lengths import new_metric
from factions.methods.girvan_newman.peeling import ROUNDING, ROUNDINGS_PER_REMOVAL, Limits, Log
from factions.methods.girvan_newman.pieces import TIE, new_pieces, nominate, unlink
from factions.methods.girvan_newman.scores import Edges, exact_scores, with_unit_lengths
from factions.methods.girvan_newman.searcher import OutOfTime, Searcher, TooManyPaths, pair_demand
from factions.runtime.progress import Progress
from factions.runtime.scope import check_for_stop, time_is_up
from factions.runtime.steps import LoopState
from factions.runtime.workers import Workers


def order_scored_once(scores: Floats, weakness: Floats, limits: Limits) -> Ints:
    """Edges by falling priority, down to the threshold. Ties go in the order of the edges."""
    priority = scores * weakness
    order = np.argsort(-priority, kind="stable")
    falling = priority[order]
    tier = np.cumsum(falling < np.concatenate([falling[:1], falling[:-1]]) * (1 - TIE))
    order = order[np.lexsort((order, tier))]
    return order[priority[order] >= limits.least_priority * (1 - TIE)][: limits.most_removals]


class Rescoring:
    """Removes the top edge again and again, keeping every score exact."""

    def __init__(
        self, graph: Edges, piece_of: Ints, scores: Floats, weakness: Floats, limits: Limits, workers: Workers
    ) -> None:
        self._graph, self._limits, self._workers = graph, limits, workers
        self._pieces = new_pieces(graph, piece_of, weakness)
        self._pieces.scores[:] = scores
        n_nodes, n_edges = graph.n_nodes, len(scores)
        step = np.zeros(1, peeling.STEP)
        self._log = Log(np.zeros(n_edges, np.int64), np.zeros(n_edges), np.arange(n_nodes + 1), step)
        self._step = step[0]
        self._step["n_waiting"] = self._pieces.n_pieces[0]
        self.timed_out = False

    def run(self, progress: Progress) -> tuple[Ints, Floats]:
        """The removed edges, and the betweenness that each had when it went."""
        try:
            if self._graph.lengths is None:
                try:
                    self._peel_by_hops(progress)
                except TooManyPaths:
                    self._graph = with_unit_lengths(self._graph)
                    self._pieces.piece["drift"][self._log.waiting[: self._step["n_waiting"]]] = np.inf
            if self._graph.lengths is not None:
                self._peel_by_length(self._graph.lengths, progress)
        except OutOfTime:
            self.timed_out = True
        count = self._step["n_removed"]
        return self._log.edge[:count], self._log.betweenness[:count]

    def _resume(self, name: str, progress: Progress, *scratch: Any) -> LoopState:
        earlier = int(self._step["n_removed"])
        state = LoopState(name, self._pieces, self._log, *scratch)
        progress.skip(int(self._step["n_removed"]) - earlier)
        return state

    @staticmethod
    def _pause(state: LoopState) -> None:
        check_for_stop()
        is_late = time_is_up()
        state.reached(is_late)
        if is_late:
            raise OutOfTime

    def _rescore_waiting_piece(self) -> None:
        graph, piece = self._graph, self._pieces.piece[self._log.waiting[self._step["n_waiting"] - 1]]
        edges = self._pieces.edges[piece["first_edge"] : piece["end_edge"]]
        nodes, ends = np.unique([graph.sources[edges], graph.targets[edges]], return_inverse=True)
        sources, targets = ends.reshape(2, -1)
        lengths = None if graph.lengths is None else graph.lengths[edges]
        part = Edges(len(nodes), sources, targets, graph.directed, lengths)
        self._pieces.scores[edges], piece["drift"] = exact_scores(part, self._workers), 0.0

    def _peel_by_hops(self, progress: Progress) -> None:
        pieces, step, n_nodes = self._pieces, self._step, self._graph.n_nodes
        sizes = n_nodes, len(pieces.scores)
        searcher = Searcher(*sizes, None, self._workers)
        probes = new_probe(*sizes), new_probe(*sizes), new_probe(*sizes)
        every_pair = pair_demand(np.full(n_nodes, 1.0 if pieces.directed else 0.5), np.ones(n_nodes))
        state = self._resume("removals by hops", progress, probes)
        while True:
            earlier = int(step["n_removed"])
            status = peeling.peel(pieces, self._limits, self._log, probes, searcher.search.get(), every_pair)
            if status == peeling.FINISHED:
                return state.reached(is_last=True)
            if status == peeling.OVERFLOW:
                raise TooManyPaths
            if status == peeling.RESCORE:
                self._rescore_waiting_piece()
            if status == peeling.REROUTE:
                near, far = probes[step["side"]], probes[1 - step["side"]]
                piece = pieces.piece[pieces.piece_of[near.side[0]]]
                tally = searcher.credit(
                    pieces.inward if step["side"] else pieces.outward,
                    near.side[: step["n_roots"]],
                    Demand(REROUTED, near.path_count, far.path_count, near.depth, far.depth),
                    int(piece["end_edge"] - piece["first_edge"]),
                    int(piece["end_node"] - piece["first_node"]),
                    far.side[: step["n_targets"] * pieces.directed],
                )
                pieces.scores[:] += tally.credit
                near.traffic[:] += tally.sent
                far.traffic[:] += tally.received
            progress.advance(int(step["n_removed"]) - earlier)
            self._pause(state)

    def _peel_by_length(self, lengths: Floats, progress: Progress) -> None:
        pieces, step = self._pieces, self._step
        searcher = Searcher(self._graph.n_nodes, len(lengths), new_metric(lengths), self._workers)
        state = self._resume("removals by length", progress)
        while True:
            while step["n_waiting"]:
                if nominate(pieces, int(self._log.waiting[step["n_waiting"] - 1])):
                    step["n_waiting"] -= 1
                else:
                    self._rescore_waiting_piece()
            edge = peeling.choose(pieces, self._limits, self._log)
            if edge < 0:
                return state.reached(is_last=True)
            self._remove_by_length(searcher, edge)
            progress.advance()
            self._pause(state)

    def _remove_by_length(self, searcher: Searcher, edge: int) -> None:
        """Take off the credit of the pairs that may use the edge, remove it, and credit them afresh."""
        assert searcher.metric is not None
        pieces, length = self._pieces, searcher.metric.length[edge]
        source, target = pieces.sources[edge], pieces.targets[edge]
        into = out_of = [searcher.distances(pieces.inward, end) for end in (source, target)]
        if pieces.directed:
            out_of = [searcher.distances(pieces.outward, end) for end in (source, target)]
        # Too many pairs is harmless, so these tests allow far more than rounding.
        before = np.isfinite(into[0]) & (into[0] + length <= into[1] * (1 + 1e-12))
        after = np.isfinite(out_of[1]) & (out_of[1] + length <= out_of[0] * (1 + 1e-12))
        arcs, near, far = pieces.outward, before, after
        if after.sum() < before.sum():
            arcs, near, far = pieces.inward, after, before
        # An undirected pair with both nodes on both sides would be met twice.
        roots, demand = np.flatnonzero(near).astype(np.uint32), pair_demand(near * 1.0, far * 1.0)
        piece = pieces.piece[pieces.piece_of[source]]
        n_edges = int(piece["end_edge"] - piece["first_edge"])
        met_twice = not pieces.directed and (near & far).any()
        drift = ROUNDING * piece["peak"] * (ROUNDINGS_PER_REMOVAL + 2 * len(roots))
        piece["drift"] += np.inf if met_twice else drift
        pieces.scores[:] -= searcher.credit(arcs, roots, demand, n_edges, 0).credit
        unlink(pieces, edge)
        peeling.part(pieces, edge, self._log)
        pieces.scores[:] += searcher.credit(arcs, roots, demand, n_edges, 0).credit
