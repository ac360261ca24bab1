"""What has changed outside TensorFlow: Python 2, and names that Python and other packages have removed."""
