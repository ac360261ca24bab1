"""The tflift tool: command line, files and undo, reports, environments and verification."""
