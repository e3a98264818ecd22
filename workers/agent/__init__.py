"""The agent: stays up on a GPU host, and runs the jobs that the service hands out."""
