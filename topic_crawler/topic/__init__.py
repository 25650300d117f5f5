"""How on-topic a text is: naive Bayes, word vectors and Dewey classes."""
