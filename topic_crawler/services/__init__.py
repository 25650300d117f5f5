"""Outside help that a user may name: a language-model advisor, and a search engine."""
