"""The papers that several methods cite, by the words that cite them."""

MODULARITY = {
    "Leicht & Newman 2008": "Leicht, E. A., & Newman, M. E. J. (2008). "
    "Community structure in directed networks. Physical Review Letters, 100, 118703.",
    "Newman & Girvan 2004": "Newman, M. E. J., & Girvan, M. (2004). "
    "Finding and evaluating community structure in networks. Physical Review E, 69, 026113.",
}
LEIDEN = {
    "Traag et al. 2019": "Traag, V. A., Waltman, L., & van Eck, N. J. (2019). "
    "From Louvain to Leiden: guaranteeing well-connected communities. Scientific Reports, 9, 5233.",
}
ASSORTATIVE = {
    "Karrer & Newman 2011": "Karrer, B., & Newman, M. E. J. (2011). "
    "Stochastic blockmodels and community structure in networks. Physical Review E, 83, 016107.",
    "Zhang & Peixoto 2020": "Zhang, L., & Peixoto, T. P. (2020). "
    "Statistical inference of assortative community structures. Physical Review Research, 2, 043271.",
}
