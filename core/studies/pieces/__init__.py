"""The kinds of piece that a study stores, and the functions that compute them."""
