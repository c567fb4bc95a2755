"""A folder for each method, and the registry that lists them."""
