"""The result of following groups through waves."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from factions.base.seam import above
from factions.base.showing import Reportable
from factions.base.words import counted
from factions.evaluate.tracking import wording
from factions.evaluate.tracking.history import History
from factions.evaluate.tracking.wave import Wave, WaveOptions
from factions.fitting.result import Result
from factions.graph.layers import position_among
from factions.runtime.files import Inputs


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tracking(History, Reportable):
    """Groups followed through the waves of a network, as `track` finds them. A group keeps its number throughout.

    Print it for a summary. `labels` has the groups, `moves` who moved, and `events` what befell whole groups.

    Attributes
    ----------
    graph : Graph
        The network, with all its waves.
    seed : int
        The seed that was given or drawn.
    timed_out : bool
        Whether the time limit stopped the search.
    version : str
        The version of factions that made the fit.
    input_paths : tuple of str
        The files that were read besides the graph's own. Saving and exporting never overwrite them.

    Examples
    --------
    >>> import factions as fx
    >>> tracked = fx.track(fx.models.planted_waves(60, 2, mean_degree=12, n_waves=3, moving=0).sample())
    >>> tracked.k, tracked.changed, tracked.labels.shape
    (2, False, (60, 3))
    """

    _tag = "tracking"

    @property
    def _inputs(self) -> Inputs:
        return self.graph._inputs | Inputs(self.input_paths)

    def _also_from(self, inputs: Inputs) -> Self:
        new = tuple(path for path in inputs.paths if path not in self._inputs.paths)
        return replace(self, input_paths=self.input_paths + new) if new else self

    def _table_for_file(self, name: str) -> pd.DataFrame:
        table = getattr(self, name)
        if table.index.name != "node":
            return table
        return pd.concat([self.graph._node_table(), table.reset_index(drop=True).rename(columns=str)], axis=1)

    @property
    def verdict(self) -> str:
        """The answer in one sentence."""
        return wording.verdict(self)

    def wave(self, time: Any) -> Result:
        """Take the groups of one wave, to plot, export, score or assess as any result.

        Parameters
        ----------
        time : int or str
            One of `times`.

        Returns
        -------
        Result
            On that wave's ties. Groups keep their numbers and colours, and an absent node is in none.

        Examples
        --------
        >>> import factions as fx
        >>> fx.track([[("a", "b")], [("a", "c")]]).wave(2).labels.to_dict()
        {'a': 0, 'b': -1, 'c': 0}
        """
        wave = position_among(self.times, time, "wave")
        numbers, column = np.flatnonzero(self._sizes[wave]), self._groups[:, wave]
        return Wave(
            graph=self.graph.wave(self.times[wave]),
            options=WaveOptions(),
            seed=self.seed,
            group_names=tuple(numbers.tolist()),
            group_numbers=tuple(numbers.tolist()),
            next_number=self._sizes.shape[1],
            version=self.version,
            input_paths=self.input_paths,
            time=self.times[wave],
            paragraph=self.methods(),
            group_of=np.where(column >= 0, numbers.searchsorted(column), -1),
            confidence=self._chances(self._confidence[:, wave]),
        )

    def summary(self) -> str:
        """Say in plain words whether the groups changed, who moved, and what to doubt.

        Returns
        -------
        str
            Several lines, which `print` also shows.

        Examples
        --------
        >>> import factions as fx
        >>> fx.track([[("a", "b")], [("a", "c")]]).summary().splitlines()[0]
        'One group in all 2 waves: the ties show no groups beyond chance.'
        """
        sections = {
            self.verdict: wording.findings(self),
            "What befell the groups:": wording.event_lines(self),
            "Who moved, the surest first:": wording.move_lines(self),
            "Groups, with their size in each wave and their steadiest members:": wording.group_lines(self),
            "How far to trust it:": wording.doubts(self),
        }
        parts = ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
        return "\n\n".join([*parts, self.graph.summary()])

    def methods(self) -> str:
        """Write a methods paragraph for a paper.

        Returns
        -------
        str
            The data, the method and its settings, followed by the reference that it cites.

        Examples
        --------
        >>> import factions as fx
        >>> "2 waves" in fx.track([[("a", "b")], [("a", "c")]]).methods()
        True
        """
        sentences = [*above("archive.provenance:data_account")(self.graph), *wording.account(self)]
        return "\n".join([" ".join(sentences), "", "References", wording.REFERENCE])

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain data: what `--json` prints.

        Returns
        -------
        dict
            The verdict and its figures, and each table as a list of rows. "labels" has a list for each of
            "nodes", with a group for each of "times".

        Examples
        --------
        >>> import factions as fx
        >>> fx.track([[("a", "b")], [("a", "c")]]).to_dict()["labels"]
        [[0, 0], [0, -1], [-1, 0]]
        """
        graph = self.graph
        facts = {name: getattr(graph, name) for name in ("n_nodes", "n_edges", "directed", "weighted")}
        return {
            "graph": facts | {"notes": list(graph.origin.notes)},
            "settings": {"method": "track", "k": self._k_asked, "seed": self.seed},
            **{
                name: getattr(self, name)
                for name in ("version", "verdict", "k", "changed", "p_value", "staying", "timed_out")
            },
            "times": list(self.times),
            "nodes": list(graph.nodes) if graph.side_of is None else graph._node_table().to_dict("records"),
            "labels": self._groups.tolist(),
            **{name: getattr(self, name).to_dict("records") for name in ("events", "moves", "transitions")},
            "doubts": wording.doubts(self),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an archive of the whole result, with its graph and settings, which `factions.load` reads.

        Parameters
        ----------
        path : path
            Where to write it, by custom with the extension .factions. It is written whole or not at all.

        Examples
        --------
        >>> import factions as fx
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fx.track([[("a", "b")], [("a", "c")]]).save(pathlib.Path(folder, "waves.factions"))
        """
        above("archive.saving:save")(self, path)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a file for other tools, whole or not at all, and never over an input.

        Parameters
        ----------
        path : path
            Its extension picks the format: .csv, .tsv or .parquet for the table of `to_frame`; .xlsx for a sheet
            of each table; .json for `to_dict`; .factions for the archive.

        Examples
        --------
        >>> import factions as fx
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fx.track([[("a", "b")], [("a", "c")]]).export(pathlib.Path(folder, "groups.csv"))
        """
        above("archive.tracking:export")(self, path)

    def __repr__(self) -> str:
        return f"<Tracking: {counted(self._sizes.shape[1], 'group')} over {len(self.times):,} waves>"
