"""The source of `tf2_support`. `transforms.bundle` copies the parts in use into a project."""
