"""Plain functions from results to charts, for pages and the report alike."""
