"""The table of pages: each one's script in `pages`, its title and its icon, under its heading."""

GROUPS = {
    "Results": {
        "overview": ("Overview", "leaderboard"),
        "performance": ("Performance", "grid_on"),
        "robustness": ("Robustness", "shield"),
        "samples": ("Synthetic samples", "scatter_plot"),
        "explanations": ("Explanations", "visibility"),
    },
    "Try it": {
        "moves": ("Sender's moves", "route"),
        "attack_lab": ("Attack lab", "bolt"),
        "inspector": ("Flow inspector", "search"),
    },
    "Your data": {
        "datasets": ("Datasets", "database"),
        "train": ("Train", "model_training"),
    },
    "Learn": {
        "tour": ("Tour", "school"),
        "papers": ("Papers", "article"),
    },
}
PAGES = {name: entry for pages in GROUPS.values() for name, entry in pages.items()}
OWNER_ONLY = ("train",)
HOME = "overview"
# The pages that the sidebar's epsilon does not change, and why.
NO_EPSILON = {
    "samples": "These rows were made at the training epsilon.",
    "explanations": "Explanations do not depend on it.",
    "moves": "A sender has levers in place of an epsilon.",
    "inspector": "The inspector tries every epsilon.",
    "datasets": "Nothing is attacked here.",
    "train": "Set the training epsilon on the page.",
    "tour": "The tour sets its own.",
    "papers": "Each paper has its own.",
}
