"""Sendmail sites as data, and the means to see what becomes of a message on each."""
