"""Whether the packages in the copy are those that its commit asks for."""
