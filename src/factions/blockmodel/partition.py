"""A partition that can be improved: the Python side of the block model's kernels."""

import functools
from collections.abc import Callable

import numpy as np

from factions.base.arrays import Floats, Ints, even_spans, spans
from factions.blockmodel import moves
from factions.blockmodel.blocks import (
    PAIRS,
    TIES,
    Blocks,
    Mover,
    finish_tally,
    new_blocks,
    relabel,
    tally_nodes,
)
from factions.blockmodel.costs import State, partition_cost
from factions.blockmodel.counting import precise_log_partitions, rough_partitions
from factions.blockmodel.moves import Offers, new_offers
from factions.blockmodel.screening import new_screen, refresh
from factions.blockmodel.ties import ENDS, MEMBERS, SECOND_SIDE, Problem, Rules
from factions.blockmodel.upper import Upper
from factions.runtime.scope import check_for_stop, time_is_up
from factions.runtime.steps import step
from factions.runtime.workers import as_they_come, in_threads

# These are judgements.
_NODE_OPTIONS, MERGE_OPTIONS = 4, 10  # groups costed exactly: more miss fewer good moves, and take longer
_VISITS_PER_CALL = 100_000  # Python's overhead, against the wait for Ctrl-C
_LEAST_SHARD, _BYTES_PER_SLOT = 100_000, 16  # slots: enough to outweigh a shard's copy of the tallies
_MANY_NODES, _GROUPS_PER_SLOT = 50_000, 100  # scoring so many groups costs about as much as reading a tie
_FEWEST_SHARDS, _MOST_SHARDS, _SHARDS_AT_ONCE = 4, 32, 8  # more feed more threads, but see staler tallies


class Partition:
    """Labels use every group from 0 up, each on one side. `cost` is the description length, with q approximated.

    A large network's nodes are cut into shards. Several shards are swept at once, each on its own copy of the
    tallies, and then their moves are all made. The shards depend on the network and k alone.
    """

    # A nested partition has these: the levels above its groups, and their tallies.
    ancestors: Ints | None = None
    upper: Upper | None = None

    def __init__(self, problem: Problem, rules: Rules, labels: Ints) -> None:
        self.problem, self.rules, self.k = problem, rules, int(labels.max()) + 1
        self.blocks, self._mover = new_blocks(labels, self.k, problem.n_classes, rules)
        screen = new_screen(self.k, problem.n_classes, rules)
        self._state = State(problem.ties, rules, problem.tables, self.blocks, self._mover, screen)
        self._shards = self._cut_shards()
        self._tally()
        finish_tally(rules, self.blocks)
        self._recount()

    def _cut_shards(self) -> list[slice]:
        ties, n_slots = self.problem.ties, len(self.problem.slot_edge)
        size = max(_LEAST_SHARD, sum(array.nbytes for array in self.blocks) // _BYTES_PER_SLOT)
        if self.rules.n_nodes >= _MANY_NODES:
            size //= 1 + self.k // _GROUPS_PER_SLOT
        if n_slots < _FEWEST_SHARDS * size:
            return []
        return even_spans(np.append(ties.start, ties.stop[-1]), max(size, n_slots // _MOST_SHARDS + 1))

    def _tally(self) -> None:
        ties, rules, blocks = self.problem.ties, self.rules, self.blocks
        if not self._shards:
            return tally_nodes(ties, rules, blocks, self._mover, 0, rules.n_nodes)

        def tallied(shards: slice) -> Blocks:
            part, mover = new_blocks(np.empty(0), self.k, self.problem.n_classes, rules)
            nodes = self._shards[shards]
            tally_nodes(ties, rules, part._replace(label=blocks.label), mover, nodes[0].start, nodes[-1].stop)
            return part

        def add_up() -> None:
            for part in in_threads(tallied, spans(len(self._shards), _SHARDS_AT_ONCE)):
                for total, addition in zip(blocks[1:], part[1:], strict=True):
                    total += addition

        step(add_up, blocks[1:], reads=blocks.label)

    def _parts(self) -> tuple[float, float]:
        problem, rules, parts = self.problem, self.rules, np.empty(2)
        partition_cost(self._state, parts)
        law = problem.law_nats if rules.correction == "shared" else 0.0
        stubs = problem.stub_nats if rules.degree_corrected else 0.0
        crowding = problem.crowding_nats if rules.crowded else 0.0
        return float(parts[0] + law), float(parts[1] + problem.fixed_nats + stubs + crowding)

    def _recount(self) -> None:
        self.cost = sum(self._parts())

    @property
    def labels(self) -> Ints:
        return self.blocks.label.astype(np.int64)

    @property
    def side(self) -> Ints:
        """By group."""
        return np.minimum(self.blocks.totals[:, SECOND_SIDE], 1)

    def with_labels(self, labels: Ints) -> "Partition":
        return Partition(self.problem, self.rules, labels)

    def description_length(self) -> float:
        if not self.rules.by_histogram:
            return self.cost
        degrees, members = (self.blocks.totals[:, first::2].flatten() for first in (ENDS, MEMBERS))
        rough = rough_partitions(self.problem.tables, degrees, members)
        return self.cost - rough + precise_log_partitions(degrees, members)

    def ties_length(self) -> float:
        """Under degree correction: the nats for the ties, if the groups and the degrees are already known."""
        return self._parts()[1]

    def keeps_its_structure(self) -> bool:
        """One cell between groups can also be the densest. That is not assortative, unless another layer is."""
        if not self.rules.assortative:
            return True
        problem, inner, overall = self.problem, self.blocks.inner, self.blocks.overall
        excess = inner[:, TIES] * overall[:, PAIRS] - inner[:, PAIRS] * overall[:, TIES]
        return any(
            excess[channel] >= 0 and layer.counted and not layer.negative
            for channel, layer in zip(problem.first_channels, problem.layers, strict=True)
        )

    def rank(self) -> tuple[bool, float]:
        """Lower is better. Costs that differ only by rounding are equal."""
        return not self.keeps_its_structure(), round(self.cost, 6)

    def _refresh(self) -> None:
        check_for_stop()
        refresh(self.problem.ties, self.rules, self.problem.tables, self.blocks, self._state.screen)

    def _state_for_a_thread(self, blocks: Blocks) -> State:
        check_for_stop()
        mover, screen = Mover(*map(np.zeros_like, self._mover)), self._state.screen
        screen = screen._replace(score=screen.score.copy(), rank=screen.rank.copy())
        return self._state._replace(blocks=Blocks(*map(np.copy, blocks)), mover=mover, screen=screen)

    def _move_shards(self, one_pass: Floats, seed: Ints) -> int:
        random = np.random.default_rng(seed)
        seed[:], *seeds = random.integers(2**63, size=(len(self._shards) + 1, 1), dtype=np.uint64)

        def moves_in(before: Blocks, shard: int) -> tuple[Ints, Ints]:
            nodes, own = self._shards[shard], self._state_for_a_thread(before)
            upper = self.upper and self.upper.copy()
            moves.move_nodes(
                own, new_offers(1, _NODE_OPTIONS), nodes.start, nodes.stop, one_pass, seeds[shard], upper
            )
            moved = np.flatnonzero(own.blocks.label[nodes] != before.label[nodes]) + nodes.start
            return moved, own.blocks.label[moved]

        self._refresh()
        # Neighbours that move at once can swap for ever. A new order of shards soon parts them.
        order, n_moves = random.permutation(len(self._shards)).tolist(), 0
        together = min(_SHARDS_AT_ONCE, len(order) // 4 * 2) or 1  # an even number, and at most half
        for first in range(0, len(order), together):
            if time_is_up():
                break
            before = Blocks(*map(np.copy, self.blocks))  # so that moves can be made as they come
            for made in as_they_come(functools.partial(moves_in, before), order[first : first + together]):
                n_moves += relabel(self.problem.ties, self.rules, self.blocks, self._mover, *made)
            self._recount()
        return n_moves

    def _as_step(self, work: Callable[[], int], seed: Ints) -> int:
        n_moves = step(work, self.blocks, seed)
        self._recount()
        return n_moves

    def move_nodes(self, schedule: Floats, random: np.random.Generator) -> int:
        """A sweep for each inverse temperature: 1 samples, GREEDY only descends. Returns the last one's moves."""
        if self.k == 1:
            return 0
        seed, n_nodes = random.integers(2**63, size=1, dtype=np.uint64), self.rules.n_nodes
        if self._shards:
            sweeps = [functools.partial(self._move_shards, one_pass, seed) for one_pass in schedule[:, None]]
            return self._as_step(lambda: [self._as_step(sweep, seed) for sweep in sweeps][-1], seed)
        n_passes, n_moves, scratch = max(_VISITS_PER_CALL // n_nodes, 1), 0, new_offers(1, _NODE_OPTIONS)
        for turn in range(0, len(schedule), n_passes):
            n_moves, passes = 0, schedule[turn : turn + n_passes]
            self._refresh()
            for first in range(0, n_nodes, _VISITS_PER_CALL):
                check_for_stop()
                if time_is_up():
                    return n_moves
                end = min(first + _VISITS_PER_CALL, n_nodes)
                change, moved = moves.move_nodes(self._state, scratch, first, end, passes, seed, self.upper)
                self.cost, n_moves = self.cost + change, n_moves + moved
        return n_moves

    def weigh_nodes(self, n_options: int) -> Offers:
        """What it would cost each node to move to its likeliest groups."""
        offers = new_offers(self.rules.n_nodes, min(n_options, self.k))

        def weigh(nodes: slice) -> None:
            state = self._state_for_a_thread(self.blocks) if self._shards else self._state
            moves.weigh(state, offers, nodes.start, nodes.stop, 0)

        self._refresh()
        in_threads(weigh, self._shards or [slice(0, self.rules.n_nodes)])
        return offers

    def weigh_merges(self, n_options: int = MERGE_OPTIONS) -> Offers:
        """What it would cost each group to merge with its likeliest partners."""
        self._refresh()
        moves.weigh(self._state, offers := new_offers(self.k, min(n_options, self.k)), 0, self.k, 1)
        return offers
