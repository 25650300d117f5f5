"""A small invented web in two languages, for showing and testing. No quality claim rests on it."""
