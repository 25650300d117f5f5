"""Lease a URL, complete or release it: admission, scope, retries and traps."""
