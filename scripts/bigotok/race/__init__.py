"""A race: an ordinary run, with a rule that stops each strategy once it cannot be the answer (docs/race.md)."""
