"""Census tables as offices publish them: from their layout and codes to what each column is a share of.

A table passes through these modules in turn: `keys` finds its codes, `layout` its header, and `joining` puts its
`columns` in the areas' order, with `longform` for a table that has a row for each category. `rules` applies what the
user said, `evidence` decides the rest from `sums` and `headers`, and `names` names the variables.
"""
