"""`report`: the suspect turns of an SLU log, their likely causes, and the files that list them."""
