"""The dialog task: a policy maps the tracker's bits to a set of acts."""
