"""The one table of stretches that every reader gives, and the one check of it."""
