"""On the path of lit processes alone. Whatever else is put here would be importable by every lit config."""
