- id: tflift
  name: tflift
  description: Fail on TensorFlow 1 code that is yet to be migrated, and on open TODOs.
  entry: tflift diff --check --stat
  language: python
  files: \.(py|ipynb)$
  # Modules that import each other must be seen in one run.
  require_serial: true
