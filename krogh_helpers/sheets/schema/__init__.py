"""Infer the role of each row and column of a sheet."""
