"""Multiple choice: people move between rooms, and the question is where one of them ended up."""

import random
from string import ascii_uppercase

from pydantic import Field, NonNegativeInt

from bigotok.benchmarks.generated import NAMES, Generated, Problem

_ROOMS = ("attic", "bedroom", "cellar", "garage", "garden", "kitchen", "library", "office")


class Whereabouts(Generated):
    task = "whereabouts"
    kind = "choice"

    people: int = Field(default=2, ge=1, le=len(NAMES))
    moves: NonNegativeInt = 1  # after everyone's first room
    rooms: int = Field(default=4, ge=2, le=len(_ROOMS))  # the options; chance is 1 in this many

    def problem(self, rng: random.Random) -> Problem:
        people, rooms = rng.sample(NAMES, self.people), rng.sample(_ROOMS, self.rooms)
        visited: dict[str, list[str]] = {person: [] for person in people}
        story = []
        for person in people + rng.choices(people, k=self.moves):
            room = rng.choice([room for room in rooms if [room] != visited[person][-1:]])
            visited[person].append(room)
            story.append(f"{person} went to the {room}.")
        asked = rng.choice(people)
        last = visited[asked][-1]
        options = [f"({letter}) {room}" for letter, room in zip(ascii_uppercase, rooms, strict=False)]
        question = "\n".join([f"{' '.join(story)} Where is {asked} now?", "Options:", *options])
        route = ", then to the ".join(visited[asked])
        working = f"{asked} went to the {route}. So {asked} is now in the {last}."
        return Problem(question, working, ascii_uppercase[rooms.index(last)], tuple(rooms))
