"""What a user knows or believes before a fit."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Annotated, Any, Literal, get_args

import numpy as np
import pandas as pd

from factions.base.errors import InputError, number, one_of, whole_number
from factions.base.records import Recorded
from factions.base.words import counted, shown

Pattern = Literal["assortative", "disassortative", "ordered", "core-periphery"]
PATTERNS = get_args(Pattern)
ESTIMATED_COUPLINGS = ("estimate", "estimate-matrix")
_MOST_COUPLING = 20  # a log-weight; by judgement, far past any plausible one and far short of overflow


def _plain(value: Any) -> Any:
    """An id or a group's name. pandas turns whole numbers into floats in a column with gaps."""
    if not isinstance(value, Hashable):
        raise InputError(f"A node or group in the prior cannot be {shown(value)}.")
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _entries(name: str, values: Any) -> list[tuple[Any, Any]]:
    try:
        pairs = () if values is None else values.items() if hasattr(values, "items") else values
        return [(_plain(key), value) for key, value in pairs]
    except (TypeError, ValueError):
        raise InputError(f"Prior({name}=) takes a mapping, not {shown(values)}.") from None


def _groups(value: Any) -> list[Any]:
    return (
        [_plain(group) for group in value]
        if isinstance(value, list | set | frozenset | tuple)
        else [_plain(value)]
    )


def _members(members: Any) -> dict[Any, dict[Any, float]]:
    """For each node, its share in some groups. A pin is a share of 1."""
    stated: dict[Any, dict[Any, float]] = {}
    for node, value in _entries("members", members):
        if isinstance(value, Mapping):
            shares = {
                _plain(group): number(f"The share of '{node}' in '{group}'", value[group], 0, 1)
                for group in value
            }
        elif pd.isna(value) is True:
            continue
        else:
            shares = dict.fromkeys(_groups(value), 1.0)
        if stated.setdefault(node, shares) != shares:
            raise InputError(f"The prior lists '{shown(node)}' twice, with different groups. Keep one entry.")
    return stated


def _cells(name: str, values: Any, high: float) -> dict[tuple[Any, Any], float | None]:
    """By the groups of a row and a column. A matrix lists its free cells too, as None."""
    if isinstance(values, pd.DataFrame):
        values = {(row, column): values.loc[row, column] for row in values.index for column in values.columns}
    elif not isinstance(values, Mapping):
        matrix = np.array(values, object)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(
                f"Prior({name}=) takes a square matrix, or a mapping from two groups to a number."
            )
        values = dict(np.ndenumerate(matrix))
    if not all(isinstance(cell, tuple) and len(cell) == 2 for cell in values):
        raise InputError(f"Each key of Prior({name}=) must be a pair of groups.")
    return {
        (_plain(cell[0]), _plain(cell[1])): None
        if pd.isna(value) is True
        else number(f"{name}{list(cell)}", value, 0, high)
        for cell, value in values.items()
    }


def _group_counts(k: Any) -> Any:
    if k is None or isinstance(k, range):
        return k
    if isinstance(k, Mapping):
        weights = {
            whole_number("k", value, 1): number(f"The weight of k = {value}", k[value], 0) for value in k
        }
        if not any(weights.values()):
            raise InputError("The prior gives no value of k any weight.")
        return weights
    if isinstance(k, Iterable) and not isinstance(k, str):
        names = [_plain(name) for name in k]
        if not names or len(set(names)) < len(names):
            raise InputError("Prior(k=) as a list names the groups, so it needs distinct names.")
        return names
    return whole_number("k", k, 1)


def _coupling(value: Any) -> Any:
    if isinstance(value, str):
        one_of("role_coupling", value, ESTIMATED_COUPLINGS)
    if value is None or isinstance(value, str):
        return value
    if np.ndim(value) == 0 and not isinstance(value, Mapping):
        return number("role_coupling", value, -_MOST_COUPLING, _MOST_COUPLING)
    cells = _cells("role_coupling", value, math.inf)
    if not all(cells.values()):
        raise InputError("Every weight in role_coupling must be above 0.")
    return cells


def _firmness(strength: Any) -> str:
    if isinstance(strength, Mapping):
        return "as beliefs of stated strengths"
    return "held fixed" if strength is None else f"as beliefs of strength {strength:g}"


@dataclass(frozen=True)
class Prior(Recorded):
    """What you know or believe before a fit, in any combination. A part that a model cannot use is refused.

    Groups keep your order: that of the names in `k`, or else of first mention. Numbers below k are positions.

    Parameters
    ----------
    k : int, range, mapping or list, optional
        The number of groups, the values to choose among, weights such as `{2: 1, 3: 4}`, or the groups' names.
    members : mapping, optional
        By node: a group, a list of groups, or shares such as `{"a": 0.3}`. They hold exactly, unless a
        `strength` is given.
    excluded : mapping, optional
        By node: a group or groups that it is not in. This is always exact.
    strength : float or mapping, optional
        For all `members`, or by node. It makes them beliefs, worth so many nats of log-odds or, in a model of
        mixed membership, so many ties.
    blocks : matrix or mapping, optional
        Fixed cells of the block matrix: chances of a tie, or mean counts. A matrix has None or NaN for a free
        cell, and also sets k. A mapping goes from a pair of groups to a value.
    block_strength : float, matrix or mapping, optional
        It turns the fixed cells into prior means, worth so many pairs.
    pattern : {"assortative", "disassortative", "ordered", "core-periphery"}, optional
        Inequalities that the block matrix must keep.
    role_coupling : float, matrix, "estimate" or "estimate-matrix", optional
        In a model of mixed membership, the weight of each pair of roles. A number kappa makes a shared role
        exp(kappa) times as likely.

    Attributes
    ----------
    matrix_size : int or None
        The k that a whole matrix implies.

    Examples
    --------
    >>> import factions as fx
    >>> prior = fx.Prior(k=2, members={0: "Mr. Hi", 33: "Officer"})
    >>> fx.sbm(fx.example("karate"), prior=prior).names
    ('Mr. Hi', 'Officer')
    """

    _tag = "prior"

    k: Annotated[Any, "k"] = None
    members: Annotated[Any, "members"] = None
    excluded: Annotated[Any, "excluded"] = None
    strength: Annotated[Any, "strength"] = None
    blocks: Annotated[Any, "blocks"] = None
    block_strength: Annotated[Any, "block_strength"] = None
    pattern: Annotated[Pattern | None, "pattern"] = None
    role_coupling: Annotated[Any, "role_coupling"] = None
    matrix_size: Annotated[int | None, "matrix_size"] = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        members = _members(self.members)
        excluded = {node: _groups(groups) for node, groups in _entries("excluded", self.excluded)}
        for matrix in (self.role_coupling, self.blocks):
            if isinstance(matrix, list | tuple | pd.DataFrame) or np.ndim(matrix) == 2:
                object.__setattr__(self, "matrix_size", len(matrix))
        one_of("pattern", self.pattern, (None, *PATTERNS))
        strength, firmness = self.strength, self.block_strength
        if strength is not None and not members:
            raise InputError("strength says how firmly to believe members, and the prior has none.")
        if firmness is not None and self.blocks is None:
            raise InputError("block_strength says how firmly to believe blocks, and the prior has none.")
        if hasattr(strength, "items"):
            strength = {
                node: number(f"The strength of '{node}'", value, 0) for node, value in strength.items()
            }
            for node in strength.keys() - members.keys():
                raise InputError(f"strength names '{shown(node)}', which is not among the prior's members.")
        elif strength is not None:
            strength = number("strength", strength, 0)
        if firmness is not None:
            is_number = np.ndim(firmness) == 0 and not isinstance(firmness, Mapping)
            firmness = (
                number("block_strength", firmness, 0)
                if is_number
                else _cells("block_strength", firmness, math.inf)
            )
        blocks = None if self.blocks is None else _cells("blocks", self.blocks, math.inf)
        checked = _group_counts(self.k), members, excluded, strength, blocks, firmness
        for name, value in zip(
            ("k", "members", "excluded", "strength", "blocks", "block_strength"), checked, strict=True
        ):
            object.__setattr__(self, name, value)
        object.__setattr__(self, "role_coupling", _coupling(self.role_coupling))

    @property
    def named_groups(self) -> list[Any]:
        """A list of the groups that it names, in your order."""
        if isinstance(self.k, list):
            return self.k
        names = [group for shares in self.members.values() for group in shares]
        if self.matrix_size or not names:
            names[:0] = [group for cell in self._matrix for group in cell if not isinstance(group, Integral)]
        return list(dict.fromkeys(names))

    @property
    def _matrix(self) -> Mapping[tuple[Any, Any], Any]:
        return self.blocks or (self.role_coupling if isinstance(self.role_coupling, Mapping) else {})

    @property
    def shapes_blocks(self) -> bool:
        """True if it has `blocks` or a `pattern`."""
        return self.blocks is not None or self.pattern is not None

    @property
    def k_weights(self) -> Mapping[int, float]:
        """A mapping from values of k to their weights. It is empty unless `k` gave weights."""
        return self.k if isinstance(self.k, Mapping) else {}

    @property
    def needs_refit(self) -> bool:
        """True if it says more than how many groups there are."""
        about_groups = self.members or self.excluded or isinstance(self.k, list)
        return bool(about_groups or self.shapes_blocks or self.role_coupling is not None)

    def described(self) -> Iterator[str]:
        """Word its parts for a methods paragraph.

        Yields
        ------
        str
            A phrase for each part that was given.

        Examples
        --------
        >>> import factions as fx
        >>> list(fx.Prior(k=3).described())
        ['the number of groups']
        """
        if self.k is not None:
            yield "the groups' names" if isinstance(self.k, list) else "the number of groups"
        if self.members:
            yield f"the memberships of {counted(len(self.members), 'node')} ({_firmness(self.strength)})"
        if self.excluded:
            yield f"groups that were ruled out for {counted(len(self.excluded), 'node')}"
        if self.blocks is not None:
            stated = counted(sum(value is not None for value in self.blocks.values()), "cell")
            yield f"{stated} of the block matrix ({_firmness(self.block_strength)})"
        if self.pattern is not None:
            yield f"the pattern of the block matrix ({self.pattern})"
        if (coupling := self.role_coupling) is not None:
            how = "a given matrix" if isinstance(coupling, Mapping) else f"fixed at {coupling}"
            yield f"a coupling between the roles of a pair ({'estimated' if isinstance(coupling, str) else how})"

    def refuse(self, model: str, *options: str) -> None:
        """Raise an error if it has a part that a model cannot use, so that no part is ever ignored.

        Parameters
        ----------
        model : str
            The model, as the message should name it.
        *options : str
            The parts that the model cannot use.

        Raises
        ------
        InputError
            If one of those parts was given.

        Examples
        --------
        >>> import factions as fx
        >>> fx.Prior(k=3).refuse("This model", "blocks", "pattern")
        """
        for option in options:
            if getattr(self, option) is not None:
                raise InputError(
                    f"{model} cannot use the prior's {option}. Leave it out, or choose another model."
                )
