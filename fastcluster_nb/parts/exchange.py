"""A graph that takes messages from any part to any other, in rounds, so that it needs no task per pair of parts."""

import math
from collections import defaultdict
from operator import getitem, itemgetter
from typing import Any

from dask.task_spec import Task, TaskRef

FAN_OUT = 16

_Letter = tuple[int, int, Any]  # To, from, and the message.


def exchange(name: str, senders: list[Any], n: int) -> tuple[list[Any], dict[Any, Any]]:
    """From nodes that give {receiver: message}, a node for each of n receivers' messages, and the graph beneath.

    It is a butterfly: each round sets one more digit of a letter's place to that of its receiver.
    """
    size, graph = max(len(senders), n, 2), dict[Any, Any]()
    rounds = math.ceil(math.log(size, FAN_OUT))
    base = next(base for base in range(2, FAN_OUT + 2) if base**rounds >= size)
    holders = {place: Task(None, _posted, place, node) for place, node in enumerate(senders)}
    for unit in (base**power for power in range(rounds)):
        arrivals = defaultdict(list)
        for place, letters in holders.items():
            bags = (f"{name}-sort", unit, place)
            graph[bags] = Task(bags, _by_digit, letters, unit, base)
            for digit in range(base):
                target = place + (digit - place // unit % base) * unit
                if target % (unit * base) < n:
                    bag = (f"{name}-send", unit, place, digit)
                    graph[bag] = Task(bag, getitem, TaskRef(bags), digit)
                    arrivals[target].append(TaskRef(bag))
        holders = {place: Task(None, _together, *sent) for place, sent in arrivals.items()}
    return [Task(None, _opened, holders[place]) for place in range(n)], graph


def _posted(sender: int, messages: dict[int, Any]) -> list[_Letter]:
    return [(receiver, sender, message) for receiver, message in messages.items()]


def _by_digit(letters: list[_Letter], unit: int, base: int) -> list[list[_Letter]]:
    return [[letter for letter in letters if letter[0] // unit % base == digit] for digit in range(base)]


def _together(*bags: list[_Letter]) -> list[_Letter]:
    return [letter for bag in bags for letter in bag]


def _opened(letters: list[_Letter]) -> list[Any]:
    return [message for _, _, message in sorted(letters, key=itemgetter(1))]
