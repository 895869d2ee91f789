"""The table of pages: each one's script in `pages`, its title and its icon."""

PAGES = {
    "overview": ("Overview", "leaderboard"),
    "moves": ("Sender's moves", "route"),
    "performance": ("Performance", "grid_on"),
    "attack_lab": ("Attack lab", "bolt"),
    "robustness": ("Robustness", "shield"),
    "samples": ("Synthetic samples", "scatter_plot"),
    "explanations": ("Explanations", "visibility"),
    "inspector": ("Flow inspector", "search"),
    "papers": ("Papers", "article"),
    "datasets": ("Datasets", "database"),
    "train": ("Train", "model_training"),
    "tour": ("Tour", "school"),
}
OWNER_ONLY = ("train",)
HOME = "overview"
