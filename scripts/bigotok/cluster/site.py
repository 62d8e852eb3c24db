"""What differs between clusters, read from the environment so that no tracked file needs editing."""

import os
import re
from collections.abc import Mapping

from pydantic import Field

from bigotok.cluster.cards import CARDS, Card, spelled
from bigotok.errors import BigotokError, unknown
from bigotok.frozen import Frozen


class Site(Frozen):
    partition: str | None = None
    cpu_partition: str | None = None
    account: str | None = None
    gpu_names: dict[str, str] = Field(default_factory=dict)  # the cards that the cluster has, and what it calls them
    max_minutes: int = 24 * 60

    def cards(self, scheduler: str) -> list[Card]:
        """In the order in which placement tries them.

        With no names given, the first stands for any GPU, and is taken to be the smallest.
        """
        if scheduler == "slurm":
            for name in self.gpu_names.values():
                if not re.fullmatch(r"[\w.]*", name):
                    raise BigotokError(
                        f"BIGOTOK_GPUS: Snakemake's SLURM plugin refuses the GPU name '{name}'. Leave the name "
                        "empty to ask for any GPU, and choose the card with BIGOTOK_PARTITION."
                    )
        if self.gpu_names:
            return [CARDS[card].model_copy(update={"gres": name or None}) for card, name in self.gpu_names.items()]
        if scheduler == "slurm":
            return [CARDS["a100-40gb"].model_copy(update={"name": "GPU", "gres": None}), *CARDS.values()]
        return [CARDS["a100-40gb"].model_copy(update={"name": "GPU", "gres": None})]


def read_site(environment: Mapping[str, str] = os.environ) -> Site:
    names = {}
    for entry in filter(None, map(str.strip, environment.get("BIGOTOK_GPUS", "").split(","))):
        given, equals, name = entry.partition("=")
        if (card := str(spelled(given))) not in CARDS:
            raise BigotokError(
                f"BIGOTOK_GPUS: {unknown('card', given, CARDS)} Write CARD=NAME, such as h100=nvidia_h100."
            )
        names[card] = name.strip() if equals else given
    minutes = environment.get("BIGOTOK_MAX_MINUTES") or str(Site().max_minutes)
    if not minutes.isdecimal() or not int(minutes):
        raise BigotokError(f"BIGOTOK_MAX_MINUTES is '{minutes}'. Give the partition's time limit in whole minutes.")
    return Site(
        partition=environment.get("BIGOTOK_PARTITION") or None,
        cpu_partition=environment.get("BIGOTOK_CPU_PARTITION") or None,
        account=environment.get("BIGOTOK_ACCOUNT") or None,
        gpu_names=names,
        max_minutes=int(minutes),
    )
