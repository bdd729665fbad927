"""Results as terminal text, plots and HTML."""
