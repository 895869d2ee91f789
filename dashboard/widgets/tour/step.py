"""What a step of the Tour hands to the page, and the words that steps define."""

from dataclasses import dataclass

from dashboard.figures.base import Chart

PREFIX = "tour-"  # of every control's key, so that they can be reset together
GLOSSARY = {
    "Flow": "One conversation between two machines, summed up as a list of features.",
    "Feature": "One thing measured of a flow, such as how long it lasted.",
    "Label": "What the flow really was: benign, which means harmless, or a class of attack.",
    "Detector": "A program that has learned from labelled flows to give each flow a verdict.",
    "Test flows": "Flows kept out of training, so that the detector cannot know them by heart.",
    "False alarm": "A benign flow that is scored as an attack.",
    "Epsilon": "How far an attacker may move each feature: 0.1 is a tenth of its scaled range.",
    "PGD": "An attack that moves the features in small steps, each towards a wrong verdict.",
    "Evasion": "An attack flow that is scored benign.",
    "Decision boundary": "Where one verdict gives way to another.",
    "The box": "All the values within epsilon of a flow.",
    "Adversarial training": "Training on attacked flows too, under their true labels.",
    "FGSM": "PGD's simpler cousin: one large step.",
    "Adaptive attack": "One aimed at the detector that it meets. Otherwise it is transferred.",
    "Audit": "Many attacks on each flow, keeping the worst. A better attack may yet exist.",
    "Proof": "A calculation that nothing in a flow's box changes its verdict, whatever the attack.",
    "Importance": "How much worse a detector does when one feature is shuffled among the flows.",
    "Rank": "A feature's place by importance. Rank 1 matters most.",
    "Real attacker": "The sender of the attack. It changes its own traffic, and features follow.",
    "Move": "One such change, such as padding: filler bytes added to a packet.",
    "False-alarm budget": "The share of benign flows that may raise an alert. Detectors are "
    "compared at the same one.",
    "Monotone": "Decision trees built so that padding, slowing and added packets never lower "
    "their alert.",
}


@dataclass(frozen=True)
class Step:
    text: str  # answers the step's question
    chart: Chart | None
    terms: tuple[str, ...]  # of `GLOSSARY`: those that first appear here
