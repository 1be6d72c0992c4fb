"""The SLU task: a model maps an utterance to its domain, intent and slots."""
