"""Choose the unlabelled pictures that are most worth a label. No model is trained to do so."""

from nirscene.offline.questions.choice import choose_questions, guess, most_different
from nirscene.offline.questions.fingerprint import Fingerprinter
from nirscene.offline.questions.progress import Estimate, estimate

__all__ = [
    "Estimate", "Fingerprinter", "choose_questions", "estimate", "guess", "most_different",
]  # fmt: skip
