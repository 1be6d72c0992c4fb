"""Reading what an assistant wrote: which values it states, of which entity, and what else it does."""
