"""Code that runs inside the user's interpreters. It works on Python 3.7 and imports nothing else of ours."""
