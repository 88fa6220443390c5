"""The documents of the HTTP API, which the server and the client share."""
