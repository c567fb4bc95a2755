"""What a tracking stores, and the tables that follow from it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd

from factions._version import __version__
from factions.base.arrays import Array, Flags, Floats, Ints
from factions.base.records import Recorded, require, require_numbers, require_positions
from factions.evaluate.tracking.lineage import Event, events_of, has_moved, sizes_of
from factions.evaluate.tracking.waves import labels_before
from factions.fitting.multilevel.strengths import Strength
from factions.graph.graph import Graph
from factions.graph.ids import as_index

_LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class History(Recorded):
    graph: Annotated[Graph, "graph"]
    seed: Annotated[int, "seed"]
    _k_asked: Annotated[int | range | str, "k"]
    _groups: Annotated[Ints, "groups"]  # by node and time, as are the next two
    _confidence: Annotated[Floats, "confidence"]
    _moving: Annotated[Floats, "moving"]
    _ever_moving: Annotated[Floats, "ever_moving"]
    _group_nats: Annotated[float, "group_nats"]  # the log Bayes factor of the best groups over none
    _change_nats: Annotated[float, "change_nats"]  # and of changing groups over fixed ones
    _repeated: Annotated[float, "repeated"]  # the share of the ties that only repeat others
    _strength: Annotated[Strength, "strength"]
    _discounts_hubs: Annotated[bool, "discounts_hubs"]
    timed_out: Annotated[bool, "timed_out"] = False
    version: Annotated[str, "version"] = __version__
    input_paths: Annotated[tuple[str, ...], "input_paths"] = ()

    def _check(self) -> None:
        shape = self.graph.n_nodes, len(self.times)
        require(self.seed >= 0 and shape[1] > 1 and self._groups.shape == shape and self._groups.max() >= 0)
        require_positions(self._groups.ravel() + 1, self._groups.size, self._groups.size + 1)
        require(np.bincount(self._groups[self._groups >= 0]).all())
        for chances, own in (
            (self._confidence, shape),
            (self._moving, shape),
            (self._ever_moving, shape[:1]),
        ):
            require_numbers(chances, own, 0, 1)
        require_numbers(np.array([self._group_nats, self._change_nats, self._repeated], float), (3,))

    @property
    def times(self) -> tuple[Any, ...]:
        """A tuple of the waves, in order."""
        return self.graph.times or ()

    @cached_property
    def _times(self) -> pd.Index:
        return as_index(self.times).rename("time")

    @cached_property
    def _sizes(self) -> Ints:
        return sizes_of(self._groups)

    @cached_property
    def _events(self) -> list[Event]:
        events = events_of(self._groups)
        # Where nobody moves, a group can still come or go with its members.
        return [event for event in events if self._change_nats > 0 or event.kind in ("birth", "end")]

    @cached_property
    def _has_moved(self) -> Flags:
        return has_moved(self._groups, self._events)

    @property
    def k(self) -> int:
        """The number of groups in the wave that has most, an int. `sizes` has every group that ever was."""
        return int(np.count_nonzero(self._sizes, axis=1).max())

    @property
    def p_value(self) -> float:
        """At most the chance of such evidence of change if there were none: one over the Bayes factor, or 1."""
        return max(math.exp(-max(self._change_nats, 0.0)), 1e-300)

    @property
    def changed(self) -> bool:
        """Whether there is more change than noise would give: `p_value` is below 0.05."""
        return self.p_value < _LEVEL

    @property
    def staying(self) -> float:
        """The chance that a node stays with its group from one wave to the next, through splits and merges too."""
        n_steps = np.maximum((self._groups >= 0).sum(axis=1) - 1, 0).sum()
        return float(1 - self._moving.sum(dtype=float) / max(n_steps, 1))

    def _by_time(self, values: Array) -> pd.DataFrame:
        return pd.DataFrame(values, self.graph.ids.rename("node"), self._times, copy=False)

    def _chances(self, values: Floats) -> Floats:
        return np.asarray(values.astype(float).round(4))

    @property
    def labels(self) -> pd.DataFrame:
        """A DataFrame of nodes by times: the number of the node's group, or -1 if it has no tie in that wave."""
        return self._by_time(self._groups.astype(np.int64))

    @property
    def confidence(self) -> pd.DataFrame:
        """A DataFrame like `labels`: the chance that each label is right, or NaN if the node is absent."""
        return self._by_time(np.where(self._groups >= 0, self._chances(self._confidence), np.nan))

    @property
    def move_probability(self) -> pd.DataFrame:
        """A DataFrame like `labels`: the chance that the node has moved since it was last seen, or NaN if absent."""
        return self._by_time(np.where(self._groups >= 0, self._chances(self._moving), np.nan))

    @property
    def sizes(self) -> pd.DataFrame:
        """A DataFrame of groups by times: the number of members."""
        return pd.DataFrame(
            self._sizes.T.copy(), pd.RangeIndex(self._sizes.shape[1], name="group"), self._times
        )

    def _flows(self, earlier: int, wave: int) -> tuple[Ints, Ints, Ints]:
        """The group left, the group joined and the number of nodes."""
        then, now, width = self._groups[:, earlier], self._groups[:, wave], self._sizes.shape[1] + 1
        keys = ((then.astype(np.int64) + 1) * width + now + 1)[(then >= 0) | (now >= 0)]
        keys, counts = np.unique(keys, return_counts=True)
        return keys // width - 1, keys % width - 1, counts

    @property
    def transitions(self) -> pd.DataFrame:
        """A DataFrame of how many `nodes` went `from_group` `to_group`, `from_time` `to_time`. Group -1 is absence."""
        flows = [self._flows(wave - 1, wave) for wave in range(1, len(self.times))]
        steps = np.repeat(np.arange(len(flows)), [len(flow[0]) for flow in flows])
        columns = zip(
            ("from_group", "to_group", "nodes"), map(np.concatenate, zip(*flows, strict=True)), strict=True
        )
        return pd.DataFrame(
            {"from_time": self._times[steps], "to_time": self._times[steps + 1], **dict(columns)}
        )

    @property
    def events(self) -> pd.DataFrame:
        """A DataFrame with a row for each birth, end, split, merge and reshuffle.

        It has the first `time` that shows the `event`, and how many `nodes` went `from_group` `to_group`. There,
        -1 stands for no one group.
        """
        table = pd.DataFrame(self._events, columns=["time", "event", "from_group", "to_group", "nodes"])
        table = table.astype({name: str if name == "event" else np.int64 for name in table})
        return table.assign(time=self._times[table["time"].to_numpy()])

    @property
    def moves(self) -> pd.DataFrame:
        """A DataFrame of who changed groups, other than along with a split or a merge; the surest first.

        It has the `node`, the `time`, `from_group` and `to_group`. `probability` is the chance that the node moved
        just then, and `probability_ever` that it moved at some time.
        """
        nodes, waves = np.nonzero(self._has_moved)
        order = np.lexsort((-self._ever_moving[nodes], -self._moving[nodes, waves]))
        cells = nodes[order], waves[order]
        return self.graph._node_table(cells[0]).assign(
            time=self._times[cells[1]],
            from_group=labels_before(self._groups)[cells].astype(np.int64),
            to_group=self._groups[cells].astype(np.int64),
            probability=self._chances(self._moving[cells]),
            probability_ever=self._chances(self._ever_moving[cells[0]]),
        )

    def to_frame(self) -> pd.DataFrame:
        """List every node's group in every wave where it has a tie, in a long table.

        Returns
        -------
        pandas.DataFrame
            The `node`, `time`, `group`, `confidence` and `move_probability`. With two modes, `side` follows the node.

        Examples
        --------
        >>> import factions as fx
        >>> list(fx.track([[("a", "b")], [("a", "c")]]).to_frame())
        ['node', 'time', 'group', 'confidence', 'move_probability']
        """
        cells = np.nonzero(self._groups >= 0)
        return self.graph._node_table(cells[0]).assign(
            time=self._times[cells[1]],
            group=self._groups[cells].astype(np.int64),
            confidence=self._chances(self._confidence[cells]),
            move_probability=self._chances(self._moving[cells]),
        )
