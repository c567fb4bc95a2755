"""Results on disk: lossless archives, and exports for other tools."""
