"""Which URLs wait, and which are leased next: admission, scores, traps and retries."""
