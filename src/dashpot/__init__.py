"""Damped vibration: M q'' + C q' + K q = f."""

import lazy_loader as _lazy_loader

_load, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in __all__ if name != "plot"]  # a star import must not load matplotlib


def __getattr__(name: str) -> object:
    # Reading the package's metadata is slow, so it waits until someone asks.
    if name == "__version__":
        from importlib.metadata import version

        return version("dashpot")
    return _load(name)
