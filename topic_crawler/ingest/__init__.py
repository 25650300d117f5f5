"""From a response to the store: parsing, verdicts, commits, and the cycles that learn from them."""
