"""Tests of the `tf2_support` source."""
