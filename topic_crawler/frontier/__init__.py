"""Which URLs wait, and which are leased next: admission, scores and retries."""
