"""Many copies or searches: in parallel, stored as they finish, and resumable."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
