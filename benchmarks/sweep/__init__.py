"""A seeded random draw from every call, shape and kind of data, each timed beside its fastest exact peer."""
