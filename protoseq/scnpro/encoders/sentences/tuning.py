"""The tuned numbers of a fit on clauses. Those that it inherits apply to the words beside them."""

from dataclasses import dataclass

from protoseq.scnpro.encoders.phrases.tuning import PhraseTuning


@dataclass(frozen=True)
class SentenceTuning(PhraseTuning):
    penalty: float = 0.004
    # The most words and phrases beside the clauses. They tell "good food" from "bad food".
    most_prototypes: int = 2_000
    # The most tokens in a clause under "auto". Longer ones mean more, and say less of where.
    longest_clause: int = 24
    # A text of up to this many clauses is also read whole. More keeps context, and cites more.
    whole_up_to: int = 3
    # A clause counts for this many prototypes. More are more accurate, and repeat each other.
    nearest: int = 3
    # A match must be nearer than all but this share of pairs of clauses. Less is more alike.
    near_share: float = 0.25
    # More clauses cover more ways to say a thing, and make a larger model.
    most_clauses: int = 4_000
    # The clauses from which those are chosen. The time to compare them grows with the square.
    most_candidates: int = 20_000
    # The neighbours whose classes say how far a clause leans. More are steadier, and less alike.
    neighbours: int = 40
    # A clause's expected weight for each unit of its leaning. More moves evidence off the words.
    clause_weight: float = 1.4
    # On the squared change from that. More trusts the neighbours, and less the training.
    clause_ridge: float = 0.5
    # In a warm start, a clause that a kept one of its class matches so strongly is not added.
    explained_strength: float = 0.6
    # Nor is one from this cosine with a dropped one. Less also bars other ways to say the thing.
    same_cosine: float = 0.9
    # The share of texts like the training ones that count as unfamiliar. More catches more others.
    unfamiliar_share: float = 0.1
