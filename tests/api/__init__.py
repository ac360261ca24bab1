"""Tests of the API tables."""
