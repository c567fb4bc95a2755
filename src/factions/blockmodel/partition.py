"""A partition that can be improved: the Python side of the block model's kernels."""

import functools

import numpy as np

from factions.base.arrays import Floats, Ints, even_spans, spans
from factions.blockmodel.blocks import PAIRS, TIES, Blocks, Mover, new_blocks, relabel, tally_nodes
from factions.blockmodel.costs import partition_cost, rough_partitions
from factions.blockmodel.counting import precise_log_partitions
from factions.blockmodel.moves import (
    GREEDY,
    MOVE_NODES,
    WEIGH_MERGES,
    WEIGH_NODES,
    Offers,
    new_offers,
    sweep,
)
from factions.blockmodel.screening import new_screen
from factions.blockmodel.ties import SENDERS, SENT, Problem, Rules
from factions.runtime.scope import check_for_stop, time_is_up
from factions.runtime.workers import as_they_come, in_threads

_NODE_OPTIONS, _MERGE_OPTIONS = 4, 10
_VISITS_PER_CALL = 100_000
_LEAST_LANE, _BYTES_PER_SLOT = 100_000, 16  # slots: enough to outweigh a lane's copy of the tallies
_MANY_NODES, _GROUPS_PER_SLOT = 50_000, 100  # scoring so many groups costs about as much as reading a tie
_FEWEST_LANES, _MOST_LANES, _LANES_AT_ONCE = 4, 32, 8


class Partition:
    """Labels must use every group from 0 up. `cost` is the description length, with q approximated.

    A large network's nodes are cut into lanes. Several lanes are swept at once, each on its own copy of the
    tallies, and then their moves are all made. The lanes depend on the network and k alone.
    """

    def __init__(self, problem: Problem, rules: Rules, labels: Ints) -> None:
        self.problem, self.rules, self.k = problem, rules, int(labels.max()) + 1
        self.blocks, self._mover = new_blocks(labels, self.k, problem.n_classes, rules)
        self._screen = new_screen(self.k, problem.n_classes, rules)
        self._lanes = self._cut_lanes()
        self._tally()
        self._recount(is_new=True)

    def _cut_lanes(self) -> list[slice]:
        ties = self.problem.ties
        size = max(_LEAST_LANE, sum(array.nbytes for array in self.blocks) // _BYTES_PER_SLOT)
        if self.rules.n_nodes >= _MANY_NODES:
            size //= 1 + self.k // _GROUPS_PER_SLOT
        if len(ties.neighbour) < _FEWEST_LANES * size:
            return []
        return even_spans(
            np.append(ties.start, ties.stop[-1]), max(size, len(ties.neighbour) // _MOST_LANES + 1)
        )

    def _tally(self) -> None:
        ties, rules, blocks = self.problem.ties, self.rules, self.blocks
        if not self._lanes:
            return tally_nodes(ties, rules, blocks, self._mover, 0, rules.n_nodes)

        def tallied(lanes: slice) -> Blocks:
            part, mover = new_blocks(np.empty(0), self.k, self.problem.n_classes, rules)
            nodes = self._lanes[lanes]
            tally_nodes(ties, rules, part._replace(label=blocks.label), mover, nodes[0].start, nodes[-1].stop)
            return part

        for part in in_threads(tallied, spans(len(self._lanes), _LANES_AT_ONCE)):
            for total, addition in zip(blocks[1:], part[1:], strict=True):
                total += addition

    def _recount(self, is_new: bool) -> None:
        problem = self.problem
        self.cost = problem.fixed_nats + problem.degree_nats * self.rules.degree_corrected
        self.cost += partition_cost(problem.ties, self.rules, problem.tables, self.blocks, is_new)

    @property
    def labels(self) -> Ints:
        return self.blocks.label.astype(np.int64)

    def description_length(self) -> float:
        if not self.rules.degree_corrected:
            return self.cost
        sides, totals = 1 + self.rules.directed, self.blocks.totals
        degrees, members = (
            totals[:, SENT : SENT + sides].flatten(),
            totals[:, SENDERS : SENDERS + sides].flatten(),
        )
        rough = rough_partitions(self.problem.tables, degrees, members)
        return self.cost - rough + precise_log_partitions(degrees, members)

    def keeps_its_structure(self) -> bool:
        """One cell between groups can also be the densest. That is not assortative."""
        inner, overall = self.blocks.inner, self.blocks.overall
        return not self.rules.assortative or bool(
            inner[TIES] * overall[PAIRS] >= inner[PAIRS] * overall[TIES]
        )

    def rank(self) -> tuple[bool, float]:
        """Lower is better."""
        return not self.keeps_its_structure(), round(self.cost, 6)

    def _sweep_lanes(self, task: int, offers: Offers, coldness: Floats, state: Ints) -> int:
        problem, blocks, random = self.problem, self.blocks, np.random.default_rng(state)
        given = problem.ties, self.rules, problem.tables
        state[:], *seeds = random.integers(2**63, size=(len(self._lanes) + 1, 1), dtype=np.uint64)

        def moves_in(before: Blocks, lane: int) -> tuple[Ints, Ints]:
            check_for_stop()
            nodes, own = self._lanes[lane], Blocks(*(array.copy() for array in before))
            mover = Mover(*map(np.zeros_like, self._mover))
            screen = self._screen._replace(score=self._screen.score.copy(), rank=self._screen.rank.copy())
            rows = new_offers(1, _NODE_OPTIONS) if task == MOVE_NODES else offers
            sweep(
                *given, own, mover, screen, rows, task, coldness, seeds[lane], nodes.start, nodes.stop, False
            )
            moved = np.flatnonzero(own.label[nodes] != before.label[nodes]) + nodes.start
            return moved, own.label[moved]

        sweep(*given, blocks, self._mover, self._screen, offers, task, coldness, state, 0, 0, True)
        # Neighbours that move at once can swap for ever. A new order of lanes soon parts them.
        order, n_moves = random.permutation(len(self._lanes)).tolist(), 0
        together = min(_LANES_AT_ONCE, len(order) // 4 * 2) or 1
        for first in range(0, len(order), together):
            if task == MOVE_NODES and time_is_up():
                break
            before = Blocks(*(array.copy() for array in blocks))  # so that moves can be made as they come
            for moves in as_they_come(functools.partial(moves_in, before), order[first : first + together]):
                n_moves += relabel(problem.ties, self.rules, blocks, self._mover, *moves)
            if task == MOVE_NODES:
                self._recount(is_new=False)
        return n_moves

    def _sweep(self, task: int, offers: Offers, schedule: Floats, state: Ints) -> int:
        if self._lanes and task != WEIGH_MERGES:
            passes = np.array_split(schedule, len(schedule))
            return [self._sweep_lanes(task, offers, coldness, state) for coldness in passes][-1]
        problem, n_movers = self.problem, self.k if task == WEIGH_MERGES else self.rules.n_nodes
        arrays = problem.ties, self.rules, problem.tables, self.blocks, self._mover, self._screen, offers
        n_passes, n_moves = max(_VISITS_PER_CALL // n_movers, 1), 0
        for step in range(0, len(schedule), n_passes):
            n_moves = 0
            for first in range(0, n_movers, _VISITS_PER_CALL):
                check_for_stop()
                if task == MOVE_NODES and time_is_up():
                    return n_moves
                end = min(first + _VISITS_PER_CALL, n_movers)
                change, moved = sweep(
                    *arrays, task, schedule[step : step + n_passes], state, first, end, first == 0
                )
                self.cost, n_moves = self.cost + change, n_moves + moved
        return n_moves

    def move_nodes(self, schedule: Floats, random: np.random.Generator) -> int:
        """A sweep for each coldness: 1 samples the posterior, GREEDY only descends. Returns the last's moves."""
        if self.k == 1:
            return 0
        state = random.integers(2**63, size=1, dtype=np.uint64)
        return self._sweep(MOVE_NODES, new_offers(1, _NODE_OPTIONS), schedule, state)

    def _weigh(self, task: int, offers: Offers) -> Offers:
        self._sweep(task, offers, np.array([GREEDY]), np.zeros(1, np.uint64))
        return offers

    def weigh_nodes(self, n_options: int) -> Offers:
        """What it would cost each node to move to its likeliest groups."""
        return self._weigh(WEIGH_NODES, new_offers(self.rules.n_nodes, min(n_options, self.k)))

    def weigh_merges(self) -> Offers:
        """What it would cost each group to merge with its likeliest partners."""
        return self._weigh(WEIGH_MERGES, new_offers(self.k, min(_MERGE_OPTIONS, self.k)))
