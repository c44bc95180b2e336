"""Maps: reading, preparing and caching."""
