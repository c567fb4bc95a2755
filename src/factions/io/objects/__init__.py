"""Other libraries' graphs, matrices and tables. None of those libraries is imported here."""
