"""A block model's form in words: for a summary, and for a methods paragraph."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from factions.base.words import counted, series, shown
from factions.blockmodel.layers import Scheme
from factions.fitting.fitted import FittedResult
from factions.fitting.posterior import sampled
from factions.methods.sbm.options import SBMOptions

REFERENCES = {
    **FittedResult._references,
    **sampled.REFERENCES,
    "Decelle et al. 2011": "Decelle, A., Krzakala, F., Moore, C., & Zdeborová, L. (2011). "
    "Asymptotic analysis of the stochastic block model for modular networks and its algorithmic "
    "applications. Physical Review E, 84, 066106.",
    "Holland et al. 1983": "Holland, P. W., Laskey, K. B., & Leinhardt, S. (1983). "
    "Stochastic blockmodels: first steps. Social Networks, 5(2), 109-137.",
    "Karrer & Newman 2011": "Karrer, B., & Newman, M. E. J. (2011). "
    "Stochastic blockmodels and community structure in networks. Physical Review E, 83, 016107.",
    "Peixoto 2014": "Peixoto, T. P. (2014). Hierarchical block structures and high-resolution model selection "
    "in large networks. Physical Review X, 4, 011047.",
    "Peixoto 2017": "Peixoto, T. P. (2017). Nonparametric Bayesian inference of the microcanonical "
    "stochastic block model. Physical Review E, 95, 012317.",
    "Zhang & Peixoto 2020": "Zhang, L., & Peixoto, T. P. (2020). "
    "Statistical inference of assortative community structures. Physical Review Research, 2, 043271.",
}
_STRUCTURE_ACCOUNTS = {
    "general": "a general block matrix",
    "assortative": "an assortative block matrix (Zhang & Peixoto 2020)",
    "nested": "a block matrix under a nested hierarchy of further block models (Peixoto 2014)",
}
_FAMILY_ACCOUNTS = {
    "bernoulli": "ties as present or absent",
    "poisson": "weights as Poisson counts",
    "normal": "the presence of a tie apart from its normally distributed weight",
    "lognormal": "the presence of a tie apart from its log-normally distributed weight",
}
_FAMILY_WORDS = {
    "bernoulli": "ties as present or absent",
    "poisson": "weights as counts of events (Poisson)",
    "normal": "whether a tie exists and then how heavy it is",
    "lognormal": "whether a tie exists and then how heavy it is (on a log scale)",
}
_STRUCTURE_WORDS = {
    "general": "any pattern of ties between groups",
    "assortative": "groups that keep to themselves",
    "nested": "groups within larger groups",
}
_CHOICE_WORDS = {  # by the keys of `margins`
    "the Poisson family": "weights as counts",
    "weights apart from ties": "weights as more than counts of ties",
    "reciprocity": "telling mutual ties from one-way ones",
    "activity": "heavier ties for busier nodes",
    **{f"{structure} structure": words for structure, words in _STRUCTURE_WORDS.items()},
}
DECISIVE = math.log(100)  # nats: odds of 100 to 1, the customary bar for decisive evidence
_OVERWHELMING = 100  # nats: how much further a lead goes tells a reader nothing


def margin_line(margins: Mapping[str, float]) -> str:
    choices = []
    for choice, nats in margins.items():
        count = str(choice).removeprefix("k = ")
        words = counted(int(count), "group") if count.isdecimal() else _CHOICE_WORDS.get(choice, choice)
        lead = f"{max(nats, 0):.1f}" if nats <= _OVERWHELMING else f"over {_OVERWHELMING}"
        choices.append(f"{words} ({lead}{', a close call' * (nats < DECISIVE)})")
    return f"Chosen from the data, each with its lead in nats over the next best: {'; '.join(choices)}."


def scheme_words(scheme: Scheme, for_a_paper: bool = False) -> str:
    words = [(_FAMILY_ACCOUNTS if for_a_paper else _FAMILY_WORDS)[scheme.family]]
    words += ["positive and negative ties in separate layers"] * scheme.signed
    words += ["mutual and one-way ties in separate layers"] * scheme.reciprocal
    words += ["weights that follow the activity of both ends"] * scheme.activity
    words += ["an allowance for pairs that an earlier relation ties"] * scheme.multiplex
    return ", with ".join(filter(None, [words[0], series(words[1:]) if words[1:] else ""]))


def form_lines(
    structure: str, degree_corrected: bool, names: Sequence[Any], schemes: Sequence[Scheme]
) -> list[str]:
    form = (
        f"The method is a stochastic block model, with{'' if degree_corrected else 'out'} degree correction. "
        f"It looks for {_STRUCTURE_WORDS[structure]} (the {structure} form)"
    )
    if len(schemes) == 1:
        return [f"{form}, and models {scheme_words(schemes[0])}."]
    relations = (
        f"  {shown(name)}: {scheme_words(scheme)}." for name, scheme in zip(names, schemes, strict=True)
    )
    return [f"{form}. The relations share one set of groups, and each has its own model:", *relations]


def form_account(
    structure: str,
    degree_corrected: bool,
    options: SBMOptions,
    names: Sequence[Any],
    schemes: Sequence[Scheme],
) -> Iterator[str]:
    correction = (
        "with degree correction (Karrer & Newman 2011)" if degree_corrected else "without degree correction"
    )
    blocks = _STRUCTURE_ACCOUNTS[structure]
    modelled = f", modelling {scheme_words(schemes[0], True)}" if len(schemes) == 1 else " for each relation"
    yield (
        f"We fitted a stochastic block model (Holland et al. 1983) {correction} and with {blocks}{modelled}, "
        "by minimising the description length (Peixoto 2017)."
    )
    for name, scheme in zip(names, schemes, strict=True) if len(schemes) > 1 else ():
        yield f"For the relation {shown(name)}, we modelled {scheme_words(scheme, True)}."
    if degree_corrected and options.correction == "shared":
        yield "The degrees were described by one distribution that all groups share."
