"""The mixed membership stochastic blockmodel."""
