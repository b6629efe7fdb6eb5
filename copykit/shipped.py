"""Where the templates and lessons are."""

from pathlib import Path


def shipped(name: str) -> Path:
    """A wheel holds these folders inside the package, and a checkout beside it."""
    inside = Path(__file__).parent / name
    return inside if inside.is_dir() else inside.parents[1] / name
