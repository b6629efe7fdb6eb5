"""What the adaptive sampler learns as it goes: its surrogates, and its guess at where real rows lie."""
