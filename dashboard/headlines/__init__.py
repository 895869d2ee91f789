"""The answers that open each tab of a page, computed from results. One module a page."""
