"""Tests of the Debian package, in containers. Run them with tests/package/run."""
