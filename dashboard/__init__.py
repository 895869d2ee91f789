"""The web app, the command line, and the figures that both draw."""
