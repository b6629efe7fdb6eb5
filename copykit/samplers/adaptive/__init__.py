"""The adaptive sampler's parts: its guides, its guess at where real rows lie, and its choice of queries."""
