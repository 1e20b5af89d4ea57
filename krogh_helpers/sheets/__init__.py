"""Sheets in and out, the roles of their rows and columns, and `advise`."""
