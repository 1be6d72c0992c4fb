"""Human evaluation: pairs of dialogs for judges, and what their answers say."""
