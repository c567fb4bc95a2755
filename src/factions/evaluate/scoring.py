"""Scoring found communities against known ones."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import distinct
from factions.base.errors import InputError, one_of
from factions.base.words import counted
from factions.graph import agreement
from factions.graph.groupings import Grouping
from factions.graph.ids import as_index, find
from factions.io.groups import read_grouping

_GOOD_MATCH = 0.5  # the F1 of two equal groups that share half their nodes; it only words the summary
_HOW_WELL = {
    0.8: "closely",
    0.5: "in large part",
    0.1: "only in part",
}  # from this omega; judgements, likewise
_TITLES = {
    "nmi": ("NMI", "how much one grouping tells of the other"),
    "ari": ("Adjusted Rand", "agreement on which pairs are together, beyond chance"),
    "onmi": ("Overlapping NMI", "how much one tells of the other, if groups may overlap"),
    "f1": ("Best-match F1", "the share of members that a group and its best match have in common"),
    "omega": ("Omega index", "agreement on how many groups each pair shares, beyond chance"),
}


@dataclass(frozen=True)
class Scores:
    """How well two groupings agree, as `score` gives it. Every score is 1 for perfect agreement.

    Attributes
    ----------
    nmi, ari : float or None
        Mutual information over the mean of the two entropies, and the adjusted Rand index. They are None
        where a node has several groups and no strongest.
    onmi : float
        Overlapping NMI, over the larger entropy.
    f1 : float
        Each group's F1 with its best match, averaged on each side and then over the two.
    omega : float
        Agreement on how many groups each pair shares, corrected for chance.
    covered_f1 : float
        F1 over only the nodes in a known group.
    n_nodes, n_covered : int
        The nodes that were scored, and how many of them are in a known group.
    n_left_out : int
        Grouped nodes of which the truth says nothing.
    n_absent : int
        Nodes in the truth's groups that the network lacks.
    n_unscored : int
        Found groups made up of nodes that were left out.
    matches : pandas.DataFrame
        Every group of either side beside its best match, best first: `truth`, `found`, `truth_size`,
        `found_size`, `common` and `f1`.

    Examples
    --------
    >>> import factions as fx
    >>> fx.score([{1, 2, 3}, {4}], [{1, 2}, {3, 4}]).matches["common"].tolist()
    [2, 1]
    """

    nmi: float | None
    ari: float | None
    onmi: float
    f1: float
    omega: float
    covered_f1: float
    n_nodes: int
    n_covered: int
    n_left_out: int
    n_absent: int
    n_unscored: int
    matches: pd.DataFrame = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Give the scores as plain data: what `--json` prints.

        Returns
        -------
        dict
            Every attribute but `matches`.

        Examples
        --------
        >>> import factions as fx
        >>> fx.score([{1, 2}, {3, 4}], [{3, 4}, {1, 2}]).to_dict()["f1"]
        1.0
        """
        return {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.name != "matches"}

    def _coverage_lines(self) -> list[str]:
        lines = []
        if self.n_left_out:
            lines.append(
                f"Left out {counted(self.n_left_out, 'node')} of which the known groups say nothing."
            )
        if self.n_unscored:
            lines.append(f"That leaves {counted(self.n_unscored, 'found group')} with nothing to score.")
        if self.n_nodes > self.n_covered:
            outsiders = counted(self.n_nodes - self.n_covered, "node")
            lines.append(f"Took {outsiders} to be truly in no group.")
            lines.append(
                f"If the truth is only partial (covered_only=True, --covered-only), F1 is {self.covered_f1:.4f}."
            )
        if self.n_absent:
            lines.append(f"Ignored {counted(self.n_absent, 'node')} of the truth that the network lacks.")
        return lines

    def _match_line(self) -> str:
        best = {side: self.matches.groupby(side, sort=False)["f1"].max() for side in ("truth", "found")}
        known, found = (f"{(f1 >= _GOOD_MATCH).sum():,} of {len(f1):,}" for f1 in best.values())
        return (
            f"A good match, with at least half the members in common, exists for {known} known groups, "
            f"and {found} found ones."
        )

    def _answer(self) -> str:
        if min(self.f1, self.omega) > 1 - 1e-12:
            return "The groups found match the known ones exactly."
        how = next(
            (words for least, words in _HOW_WELL.items() if self.omega >= least),
            "little or no better than chance",
        )
        return f"The groups found match the known ones {how}."

    def __str__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """Say how well the groups match, set out the scores, and say which nodes they cover.

        Returns
        -------
        str
            A line for each score, and how many groups found a good match.

        Examples
        --------
        >>> import factions as fx
        >>> fx.score([{1, 2}, {3, 4}], [{3, 4}, {1, 2}]).summary().splitlines()[0]
        'The groups found match the known ones exactly.'
        """
        lines = [self._answer(), self._match_line()]
        lines.append(f"Compared on {counted(self.n_nodes, 'node')}. Each score is 1 for a perfect match:")
        for name, (title, meaning) in _TITLES.items():
            value = getattr(self, name)
            figure = "undefined for overlapping groups" if value is None else f"{value:.4f}  {meaning}"
            lines.append(f"  {title:<16} {figure}")
        return "\n  ".join([*lines, *self._coverage_lines()])


def _sizes(side: Grouping, cover: sparse.csr_array, title: str) -> pd.DataFrame:
    names = pd.Series(side.names.take(distinct(side.group)), dtype=object)
    return pd.DataFrame({title: names, f"{title}_size": cover.sum(axis=0).astype(np.int64)})


def _matches(
    ours: Grouping, theirs: Grouping, found: sparse.csr_array, truth: sparse.csr_array
) -> pd.DataFrame:
    """Every group of either side beside its best match, best first. One that meets no other stands alone."""
    f1 = agreement.pairwise_f1(found, truth)
    pairs = pd.DataFrame({"ours": f1.row, "theirs": f1.col, "f1": f1.data})
    pairs = pairs.sort_values(["f1", "theirs", "ours"], ascending=[False, True, True])
    best = pairs[~pairs["ours"].duplicated() | ~pairs["theirs"].duplicated()]
    for side, sizes in (("theirs", _sizes(theirs, truth, "truth")), ("ours", _sizes(ours, found, "found"))):
        best = best.merge(sizes.assign(**{side: sizes.index}), how="outer", on=side)
    best = best.fillna({"f1": 0, "truth_size": 0, "found_size": 0})
    best["common"] = (best["f1"] * (best["truth_size"] + best["found_size"]) / 2).round()
    best = best.sort_values(["f1", "theirs", "ours"], ascending=[False, True, True], ignore_index=True)
    counts = dict.fromkeys(("truth_size", "found_size", "common"), np.int64)
    names = best[["truth", "found"]].convert_dtypes()
    return names.join(best[[*counts, "f1"]].astype(counts))


def score(found: Any, truth: Any, *, covered_only: bool | None = None) -> Scores:
    """Measure how well found groups agree with known ones. Either side may overlap.

    Parameters
    ----------
    found, truth : Result, mapping, Series, list, DataFrame or path
        A result; labels by node; a list of sets; a table of node and group; or a file of groups.
    covered_only : bool, optional
        True scores only the nodes in a known group, and False scores all. By default, a node that labels
        omit is unknown and is left out, while one that a list of sets omits is in no group, as in the
        literature. NMI and adjusted Rand always use only the nodes in a known group.

    Returns
    -------
    Scores
        NMI, adjusted Rand, overlapping NMI, best-match F1 and the omega index, and which group matches which.

    References
    ----------
    McDaid, Greene & Hurley (2011), for overlapping NMI.

    Examples
    --------
    >>> import factions as fx
    >>> fx.score([{1, 2}, {3, 4}], {1: "a", 2: "a", 3: "b"}).nmi
    1.0
    """
    one_of("covered_only", covered_only, (None, True, False))
    ours, theirs = read_grouping(found, "found"), read_grouping(truth, "truth")
    position = find(ours.ids, theirs.ids)
    if len(ours.ids) and len(theirs.ids) and (position < 0).all():
        raise InputError(
            "The truth names none of the nodes that were grouped. Check that both use the same ids."
        )
    # Only a list of sets can have dropped a node; other groupings list the whole network.
    dropped = theirs.ids[(position < 0) & ours.lists_only_members]
    ids = as_index([*ours.ids, *dropped]) if len(dropped) else ours.ids
    covered = distinct(theirs.on(ids).node)
    if not len(covered):
        raise InputError(
            "The truth puts none of these nodes in a group, so there is nothing to score against."
        )
    n_given, n_groups = len(ids), len(distinct(ours.group))
    n_absent = len(distinct(theirs.node)) - len(covered)
    if covered_only or (covered_only is None and not theirs.lists_only_members):
        # Only a cover can say that a node is in no group. A gap among labels is merely unknown.
        mentioned = find(ids, theirs.ids)
        kept = distinct(mentioned[mentioned >= 0]) if theirs.is_cover and not covered_only else covered
        ids, covered = ids.take(kept), np.searchsorted(kept, covered)
    ours, theirs = ours.on(ids), theirs.on(ids)
    nmi = ari = None
    if ours.labels is not None and theirs.labels is not None:
        labels = ours.labels[covered], theirs.labels[covered]
        nmi, ari = agreement.normalised_mutual_information(*labels), agreement.adjusted_rand(*labels)
    covers = [agreement.as_cover(side.node, side.group, len(ids)) for side in (ours, theirs)]
    measures = agreement.overlapping_nmi, agreement.best_match_f1, agreement.omega_index
    onmi, f1, omega = (measure(*covers) for measure in measures)
    covered_f1 = f1
    if len(covered) < len(ids):
        sides = (side.on(ids.take(covered)) for side in (ours, theirs))
        covered_f1 = agreement.best_match_f1(
            *(agreement.as_cover(side.node, side.group, len(covered)) for side in sides)
        )
    left_out = n_given - len(ids), n_absent, n_groups - covers[0].shape[1]
    return Scores(
        nmi,
        ari,
        onmi,
        f1,
        omega,
        covered_f1,
        len(ids),
        len(covered),
        *left_out,
        _matches(ours, theirs, *covers),
    )
