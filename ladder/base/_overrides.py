"""Tells whether a user's class has replaced methods that a shortcut would bypass."""


def overrides(instance: object, base: type, *methods: str) -> bool:
    """Whether any of these methods of `instance` is not the one that `base` gives it."""
    return any(
        getattr(getattr(instance, name), "__func__", None) is not getattr(base, name)
        for name in methods
    )
