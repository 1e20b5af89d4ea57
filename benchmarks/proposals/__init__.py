"""The paper's three proposals against their alternatives. `design` has the protocol."""
