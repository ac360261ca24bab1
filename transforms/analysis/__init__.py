"""Read-only facts about a project: names, values, the graph it builds and where it runs it."""
