"""Dense, connected communities from the degree-corrected assortative model, at their most telling scale."""
