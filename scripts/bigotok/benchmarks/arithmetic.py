"""Word problems in which someone gains and loses things."""

import random

from pydantic import Field, PositiveInt

from bigotok.benchmarks.generated import NAMES, Generated, Problem

_THINGS = ("apples", "books", "coins", "marbles", "pencils", "shells", "stamps", "stickers")
_GAINS = ("buys {} more", "finds {} more", "gets {} more")
_LOSSES = ("gives away {}", "loses {}", "sells {}")
_ASIDES = ("counts them", "puts them in a box", "shows them to a friend", "takes them home")


class Arithmetic(Generated):
    """Counting problems such as "Ada has 9 coins. Ada loses 4 coins. How many coins does Ada have now?"."""

    task = "arithmetic"
    kind = "number"

    steps: PositiveInt = 1  # gains and losses
    largest: int = Field(default=20, ge=4)  # the largest number in a question
    distractors: float = Field(default=0.4, ge=0, le=1)  # the share of steps that change nothing

    def problem(self, rng: random.Random) -> Problem:
        """Tell a story of `steps` events, in which the count never falls below 2."""
        name = rng.choice(NAMES)
        things = rng.choice(_THINGS)
        count = rng.randint(4, self.largest)
        story = [f"{name} has {count} {things}."]
        working = [f"{name} starts with {count} {things}."]
        for _ in range(self.steps):
            if rng.random() < self.distractors:
                story.append(f"{name} {rng.choice(_ASIDES)}.")
                working.append(f"{story[-1]} That changes nothing, so it is still {count}.")
                continue
            loses = count >= 4 and rng.random() < 0.5
            largest_change = min(count - 2, self.largest) if loses else self.largest
            change = rng.randint(2, largest_change)
            event = rng.choice(_LOSSES if loses else _GAINS).format(change)
            after = count - change if loses else count + change
            sign = "-" if loses else "+"
            story.append(f"{name} {event} {things}.")
            working.append(f"{name} {event}, so {count} {sign} {change} = {after}.")
            count = after
        story.append(f"How many {things} does {name} have now?")
        return Problem(" ".join(story), " ".join(working), f"{count} {things}", str(count))
