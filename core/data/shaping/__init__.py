"""What a sender's levers do to a flow's features, and how far they reach."""
