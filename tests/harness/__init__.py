"""A whole mail site on loopback, for the end-to-end tests and the demo. Start reading at site.py."""
