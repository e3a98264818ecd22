"""The only code that writes results or knows how they are packed."""
