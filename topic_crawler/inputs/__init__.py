"""The files that users bring, however they were saved: seeds, examples, topics and labels."""
