"""From the cells of a table to the numbers that members learn from."""
