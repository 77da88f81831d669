"""The tuned numbers of a fit on words."""

from dataclasses import dataclass, replace
from typing import Any, Self

from protoseq.objectives import Number, Objective
from protoseq.scnpro.tuning import StudentTuning


@dataclass(frozen=True)
class PhraseTuning(StudentTuning):
    penalty: float = 0.008
    dropout: float = 0.25
    # The widest phrase under "auto". Wider ones catch more idiom, and overlap their words more.
    widest: int = 3
    # The odds that a phrase must give a class over its parts. More cites fewer words twice.
    least_lift: float = 1.2
    # More prototypes cover more rare words, and make a longer list to audit.
    most_prototypes: int = 3_000
    # A class gets this many if they have weight, even from words that it holds only once.
    least_per_class: int = 20
    # A run's class has the most weight, times cases to this power. More favours its usual class.
    typicality: float = 0.1
    # On squared weights. More trusts the counts less.
    ridge: float = 0.5
    # For a number, the factors on that ridge among which held-out cases choose.
    noise_factors: tuple[float, ...] = (0.1, 1, 5, 30)
    # A run's weight is freer the more it leans to a class, plus this. More treats all alike.
    least_leaning: float = 0.25
    # Each further word scales that freedom. Less leaves more of the evidence to single words.
    phrase_freedom: float = 0.6
    # Of the screening of all candidates. More steps choose better, and take longer.
    screening_steps: int = 30
    number_steps: int = 90  # an outlying number needs a weight that takes longer to reach
    screening_rate: float = 0.25
    # The fewest steps of training under max_epochs="auto". More suit small data, and take longer.
    least_steps: int = 60
    least_epochs: int = 4
    # The most words at a place, its own included. More cover more, and take longer to read.
    most_accepted: int = 20
    # A fainter substitute is left out. Less adds matches that hardly count.
    least_likeness: float = 0.2
    # Under pretrained vectors, the cosine from which words are alike. Less is less sound.
    least_cosine: float = 0.5
    # How far a word's weight follows its pretrained vector. More helps rare words, and blurs.
    meaning_share: float = 0.5
    # With several labels, each one's odds are divided by its usual odds to this power. More finds
    # more of the rare labels, and overstates their probabilities.
    label_balance: float = 0.4
    # The most tokens that a fit reads, in a sample of the cases. More takes longer.
    most_tokens: int = 10_000_000

    def suited(self, objective: Objective, is_warm: bool) -> Self:
        """Dropout is for rival classes. It would overstate a number, or the chance of a label."""
        names = ("screening_steps", "least_steps", "least_epochs") if is_warm else ()
        changes: Any = {name: round(self.warm_share * getattr(self, name)) for name in names}
        if objective.has_intercept:
            changes["dropout"] = 0.0
        if isinstance(objective, Number):
            changes["screening_steps"] = self.number_steps
        return replace(self, **changes)
