"""The tables of a paper, from an evaluation and the rows that it was given."""
