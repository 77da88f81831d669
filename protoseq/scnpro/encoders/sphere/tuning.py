"""The tuned numbers of the convolution."""

from dataclasses import dataclass

from protoseq.scnpro.tuning import StudentTuning


@dataclass(frozen=True)
class ConvolutionTuning(StudentTuning):
    dropout: float = 0.1
    weight_rate: float = 6.0
    # Of tokens, and their table's multiple of the learning rate. Rare tokens need a high one.
    token_dropout: float = 0.2
    table_rate: float = 10.0
    # Filter sizes. Wider windows are more accurate, and say less about where the evidence is.
    series_shares: tuple[float, ...] = (0.1, 0.25, 0.5)
    word_widths: tuple[int, ...] = (3, 10)
    letter_widths: tuple[int, ...] = (10, 30)
    # More prototypes fit better, and take longer to train and to read.
    most_per_class: int = 50
    most_in_all: int = 750
    # Training takes about so many steps, within a cap on epochs. More trades time for fit.
    steps: int = 4_000
    least_steps: int = 300
    most_epochs: int = 30
    # Of the sphere. At this, unrelated windows have a similarity of about 0.03.
    radius: float = 1.3
    # The part of the epochs before prototypes are tied. The rest makes up for the projection.
    free_share: float = 0.7
    # On each unit of evidence, when radii are set. It trades accuracy for brevity.
    evidence_cost: float = 0.003
