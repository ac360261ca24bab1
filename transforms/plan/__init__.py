"""Decides what becomes of each statement: it stays, or it moves into the steps that need it."""
