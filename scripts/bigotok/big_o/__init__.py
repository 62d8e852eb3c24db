"""Big-O_tok: token formulas, their complexity classes, and validation against observed tokens.

Functions that take `cells` need the columns of `analysis.summary.Summary.cells`.
"""
