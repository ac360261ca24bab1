import os


def tf1_environment():
    """Importing TensorFlow 2 sets TF2_BEHAVIOR, and a TF 1.15 process would obey it."""
    return {name: value for name, value in os.environ.items() if name != "TF2_BEHAVIOR"}
