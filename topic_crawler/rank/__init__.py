"""Which link next: strategies, HITS and the link model."""
