"""What the adaptive sampler learns as it goes: its guides, and its guess at where real rows lie."""
