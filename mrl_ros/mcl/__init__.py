"""The belief over time. It knows no sensor."""
