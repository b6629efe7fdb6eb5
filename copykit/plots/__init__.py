"""Finished results in, figures out. Each function returns its figure, and draws on `ax` if given one."""

import lazy_loader

# Lazy, so that plotting a copy does not load the compiler that searches need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
