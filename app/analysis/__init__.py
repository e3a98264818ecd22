"""Reads the store and returns plain data, for the API and the pages alike."""
