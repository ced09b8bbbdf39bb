"""Choose the unlabelled pictures that are most worth a label. No model is trained to do so."""

from nirscene.offline.questions.choice import MOST_VIEWS, choose_questions, guess
from nirscene.offline.questions.fingerprint import Fingerprinter
from nirscene.offline.questions.progress import Estimate, estimate

__all__ = ["MOST_VIEWS", "Estimate", "Fingerprinter", "choose_questions", "estimate", "guess"]
