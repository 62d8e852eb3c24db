"""People move between rooms, and the question is where one of them ended up.

The rooms are scored as options but not listed in the question: very small models answer a lettered list
with the same letter every time.
"""

import random
from string import ascii_uppercase

from pydantic import Field, NonNegativeInt

from bigotok.benchmarks.generated import NAMES, Generated, Problem

_ROOMS = ("attic", "bedroom", "cellar", "garage", "garden", "kitchen", "library", "office")


class Whereabouts(Generated):
    """Tracking problems such as "Ada went to the attic. Ada went to the garden. Where is Ada now?"."""

    task = "whereabouts"
    kind = "choice"

    people: int = Field(default=2, ge=1, le=len(NAMES))
    moves: NonNegativeInt = 1  # after everyone's first room

    def problem(self, rng: random.Random) -> Problem:
        """Put each person in a room, make `moves` further moves, and ask where one person is."""
        people = rng.sample(NAMES, self.people)
        visited: dict[str, list[str]] = {person: [] for person in people}
        story = []
        movers = people + rng.choices(people, k=self.moves)
        for person in movers:
            current_room = visited[person][-1] if visited[person] else None
            room = rng.choice([room for room in _ROOMS if room != current_room])
            visited[person].append(room)
            story.append(f"{person} went to the {room}.")
        asked = rng.choice(people)
        last = visited[asked][-1]
        question = f"{' '.join(story)} Where is {asked} now?"
        route = ", then to the ".join(visited[asked])
        working = f"{asked} went to the {route}. So {asked} is now in the {last}."
        return Problem(question, working, last, ascii_uppercase[_ROOMS.index(last)], _ROOMS)
