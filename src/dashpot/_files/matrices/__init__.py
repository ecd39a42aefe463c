"""Matrix files. Each format is a module with a test for its content and a reader."""
