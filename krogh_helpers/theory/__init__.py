"""The paper's algebra, as functions of arrays. Members may be of any kind.

`predictions` has shape (members, samples) or (members, samples, outputs). Squared
errors are averaged over outputs.
"""
