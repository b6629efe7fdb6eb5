"""Copy and audit classifiers that can only be queried, and evolve datasets that separate classifiers."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, so the command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
