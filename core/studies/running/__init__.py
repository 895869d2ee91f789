"""Training a study: its tasks, where they run, and jobs."""
