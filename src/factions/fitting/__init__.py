"""What every fit shares: starting points, restarts and the choice of k."""
