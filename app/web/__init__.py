"""What the API and the pages share: who is calling, parameters, and errors."""
