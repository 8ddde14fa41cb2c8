"""Which files are too large to load, and how they are cut."""

from typing import NamedTuple


class Sizes(NamedTuple):
    """In values: a number is one, and so are eight bytes of text."""

    whole: int  # The most in a file that is loaded.
    part: int  # About how many are read at a time from a larger one.


ON_ONE_MACHINE = Sizes(whole=2**26, part=2**22)
ON_A_CLUSTER = Sizes(whole=0, part=2**23)
