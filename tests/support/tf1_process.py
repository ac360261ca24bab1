from migrate.environment import child_variables as tf1_environment

__all__ = ["tf1_environment"]
