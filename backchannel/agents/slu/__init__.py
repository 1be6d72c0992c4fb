"""SLU models: from an utterance to its domain, intent and slots."""
