"""What each column of a table is. `profiles` judges the values once, `ends` and `roles` decide from them."""
