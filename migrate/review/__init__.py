"""Helps a person judge a migration before it is written. See docs/migrating.md."""
