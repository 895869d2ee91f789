"""The features and rules of each flow format that is known."""
