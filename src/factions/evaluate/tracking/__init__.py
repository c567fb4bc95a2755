"""Following groups through the waves of a network, with a dynamic degree-corrected block model."""
