"""Results as tables, scores, pictures and a web page."""
