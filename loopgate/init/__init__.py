"""Finding the commands of a repository's projects, trying them, and writing a first policy."""
