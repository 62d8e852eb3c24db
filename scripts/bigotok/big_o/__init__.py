"""Big-O_tok: token formulas, their complexity classes, and validation against observed tokens."""
