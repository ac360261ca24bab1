"""Passes from correct TF2 text to better TF2 text."""
