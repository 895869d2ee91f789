"""What a study's stored pieces say. Nothing here needs its rows or its models."""
