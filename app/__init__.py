"""The Chipboard service."""
