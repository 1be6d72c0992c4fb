"""Reading what users and their assistant said: tables, Rasa trackers and OpenAI-style messages."""
