"""Which of a file's marks are the turns of which person."""

from collections import defaultdict

import numpy as np

from skae._utils.typing import Array
from skae.datasets._annotations.choose import is_about_speech, marked_by_people, named_tiers
from skae.datasets._annotations.tier import Annotation, Mark
from skae.datasets._files import fold


def voices_in(file: Annotation, name: str, label_tier: str | None) -> dict[str, Array]:
    """The start and end of each person's marks, first those of `name`. Empty if it has none.

    Each person has a tier. Or else they share one, as in Audacity, and the marks bear their names.
    """
    own, labels = named_tiers(file, name), named_tiers(file, label_tier) if label_tier else []
    tiers = [tier for tier in marked_by_people(file) if tier not in labels]
    people: dict[str, list[Mark]] = defaultdict(list)
    if own:
        people[name] = [mark for tier in own for mark in tier.marks]
        for tier in tiers:
            if tier not in own and not is_about_speech(tier):
                people[tier.name.removeprefix("speaker@")] += tier.marks
    elif shared := [x for x in tiers if any(fold(mark.text) == fold(name) for mark in x.marks)]:
        people[name] = []
        for mark in filter(lambda mark: mark.text, shared[0].marks):
            people[name if fold(mark.text) == fold(name) else fold(mark.text)].append(mark)

    voices: dict[str, Array] = {}
    for person, marks in people.items():
        times = np.array([x[:2] for x in marks if not x.fault and x.start < x.end])
        if len(times) and not any(_coincide(times, other) for other in voices.values()):
            voices[person] = times
    return voices if name in voices else {}


def shared_seconds(one: Array, other: Array) -> Array:
    """How long each start and end of `one` overlaps each of `other`."""
    ends = np.minimum.outer(one[:, 1], other[:, 1])
    return (ends - np.maximum.outer(one[:, 0], other[:, 0])).clip(0)


def _coincide(one: Array, other: Array) -> bool:
    """Whether most of either lies in the other, as with a person's words, or a visit's tasks."""
    shared = sum(shared_seconds(mark[None], other).sum() for mark in one)
    return bool(shared > min(np.diff(one).sum(), np.diff(other).sum()) / 2)
