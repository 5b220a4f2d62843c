"""A store behind a server: the messages of the HTTP API, and a client that sends them."""
