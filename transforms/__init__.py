"""The rewriter: sources in, sources and findings out. It never imports TensorFlow."""
