"""The rewrites, one pattern a file."""
