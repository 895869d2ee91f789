"""What is computed on request, from a study's models and rows."""
