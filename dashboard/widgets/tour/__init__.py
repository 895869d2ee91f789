"""The Tour: its steps, the words that they define, and the study that it teaches on."""
