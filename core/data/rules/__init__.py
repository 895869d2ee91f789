"""Rules that real flows obey, and keeping changed rows true to them."""
