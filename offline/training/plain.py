"""Find the classes that are meant to show nothing, such as a shut door or dense fog."""

from nirscene.offline.training.examples import Examples
from nirscene.pipeline.manifest import PlainClass

# How far a picture's highlights may be from the examples': 1.3 stops, and a few levels of noise.
_LEVEL_FACTOR = 1.5
_LEVEL_SLACK = 8


def find_plain_classes(examples: Examples) -> tuple[PlainClass, ...]:
    """The classes with two or more blank examples; a single one is taken for a mistake.

    Black or white examples count only if they are most of their class. Otherwise a few taken on a
    night without a lamp would give their name to every such night.
    """
    found = []
    for label, name in enumerate(examples.classes):
        lights = [item.light for item in examples.items if item.label == label]
        for blind in (False, True):
            levels = [own.white for own in lights if not own.signals and own.blind == blind]
            if len(levels) >= 2 and (not blind or 2 * len(levels) > len(lights)):
                darkest = min(levels) / _LEVEL_FACTOR - _LEVEL_SLACK
                brightest = max(levels) * _LEVEL_FACTOR + _LEVEL_SLACK
                found.append(
                    PlainClass(name=name, blind=blind, darkest=darkest, brightest=brightest)
                )
    return tuple(found)
