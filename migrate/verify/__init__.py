"""Runs a TF1 program and its migration, and says whether they train alike. See docs/verify.md."""

from migrate.verify.interpreters import shared_interpreters
from migrate.verify.options import Options
from migrate.verify.report import Cause, Report, Verdict
from migrate.verify.runner import verify

__all__ = ["Cause", "Options", "Report", "Verdict", "shared_interpreters", "verify"]
