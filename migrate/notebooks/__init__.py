"""Jupyter notebooks: their code cells as one module for the rewriter, and back."""
