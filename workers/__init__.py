"""The agent and client. Imports nothing from the service, so it runs without its libraries."""
