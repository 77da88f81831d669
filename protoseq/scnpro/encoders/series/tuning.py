"""The tuned numbers of the encoder for series."""

from dataclasses import dataclass, replace
from typing import Self

from protoseq.scnpro.tuning import StudentTuning

# The longest outline, over all of a filter's channels.
_MAX_OUTLINE = 96


@dataclass(frozen=True)
class SeriesTuning(StudentTuning):
    """For a few hundred cases. ``for_cases`` says how some of them change with more."""

    # Of the median length. Wide windows are accurate, but say little about where the evidence is.
    widest: float = 0.29
    # In steps. Narrower windows find shorter events, and take longer to search.
    narrowest: int = 8
    # In steps: the widest window of very short series. More sees more, and overlaps more.
    short: int = 6
    # Filters on all channels, at the widest widths. They find evidence that is spread thinly.
    broad_filters: int = 3
    # Filters that the screening adds, and as many again for each doubling of the channels.
    screened_filters: float = 2.0
    # More cases tell a faint event from luck, and slow the screening.
    screened_cases: int = 160
    # In a race's score. A view that is so much better for some class is added beyond that number.
    decisive_lead: float = 0.15
    # Windows start this often within a width. More align better, and cost time in prediction too.
    starts_per_width: int = 6
    # Points of an outline. More see finer shapes, and more noise.
    outline: int = 16
    # Of the widest filter. More read texture better, and are most of the cost of a prediction.
    n_kernels: int = 512
    # A narrower filter has fewer, by its share of that width to this power. It has more windows.
    thrift: float = 1.3
    # Without it, a single jump is one firing among hundreds.
    reads_roughness: bool = True
    # Of the latent vector's variance, beside 1 for the widest filter's texture.
    outline_variance: float = 0.25
    summary_variance: float = 0.7
    # The spread of the directions that separate classes, beside 1 for the others. More overfits.
    emphasis: float = 3.0
    # The part of the distance that compares shapes. It trades accuracy for likeness.
    shape_share: float = 0.47
    latent_dim: int = 96

    # In all, and at least for each class. More find better prototypes, slowly.
    n_candidates: int = 700
    least_candidates: int = 32
    # How far from its own start an anchored candidate is looked for, as shares of the length.
    anchor_margins: tuple[float, ...] = (0.03, 0.12)
    # Of a candidate's gain, if it is anchored: where position does not matter, it should not count.
    anchor_credit: float = 0.4
    # The power of a candidate's centering in its test. At 0, an event's edges get prototypes too.
    centering: float = 1.2
    # A gain is divided by the number of channels to this power. More names fewer channels.
    channel_cost: float = 0.3
    # Likewise for the width. More gives narrower prototypes, which stand apart but see less.
    width_cost: float = 0.2
    # Two unrelated windows are about 2 apart. A wider radius matches more, and less alike.
    max_radius: float = 1.6
    # Without it, a candidate's perfect match with itself decides among few cases.
    discounts_own_case: bool = True
    # With its class, beside a perfect candidate. More keeps noise out, and faint evidence too.
    least_correlation: float = 0.85
    # In standard errors: what one of many candidates may reach by chance. More bars faint ones.
    luck: float = 3.0
    # How much of a candidate's gain is lost at places already explained. At 0 repeats are free.
    repeat_aversion: float = 1.0
    # A candidate with more of its strength at places already explained is not taken.
    max_repeated: float = 0.8
    # In nats for each case of a class. It stops taking prototypes when none gains this.
    least_gain: float = 0.0001
    # The most for a class, at a sparsity of 1.
    n_prototypes: float = 12

    # Varied copies bring the cases up to this many, and so many more for each real one.
    least_cases: int = 700
    cases_per_case: float = 3
    # But to no more than this, on which prototypes are also chosen. It bounds time and memory.
    choosing_cases: int = 2_400
    # Of the copies: those with steps missing. They make gaps harmless.
    gappy_share: float = 0.12
    # What the teacher's skill is weighed against. At 1 or more, copies mostly keep their labels.
    label_skill: float = 0.3

    epochs: float = 8
    batch_size: float = 64
    learning_rate: float = 0.02
    # How fast a center moves from its prototype, and how much it falls back at each step.
    shift_rate: float = 1.5
    shift_decay: float = 0.01
    # On latent vectors, as a share of their spread. It keeps centers from learning single cases.
    noise: float = 0.5
    # On the roots of the evidence that repeats a stronger match's. It trades accuracy for distinct.
    repeat_penalty: float = 0.028
    penalty: float = 0.002
    # On squared weights, and on each unit of evidence while prototypes are chosen.
    ridge: float = 0.02
    evidence_cost: float = 0.0005
    dropout: float = 0.1
    weight_rate: float = 2.0
    share_rate: float = 3.0

    def stride(self, width: int) -> int:
        return max(round(width / self.starts_per_width), 1)

    def n_taps(self, width: int, n_channels: int) -> int:
        return min(width, self.outline, max(_MAX_OUTLINE // n_channels, 2))

    def for_cases(self, n_cases: int) -> Self:
        """More cases support more prototypes, need less holding back, and take fewer passes."""
        growth = 1 + n_cases / self.choosing_cases
        # With few cases, several looks at one place even out the noise. With more, a center does.
        strictness = 1 + n_cases / 230
        # Very many cases can show that a second look at one place tells more than the first.
        restraint = (1 + (n_cases / 12_000) ** 2) ** -0.85
        return replace(
            self,
            n_prototypes=self.n_prototypes * growth**0.35,
            epochs=self.epochs * growth**-0.2,
            batch_size=self.batch_size * growth**0.25,
            shift_decay=self.shift_decay / growth,
            noise=self.noise * (1 + n_cases / 300) ** -0.5,
            repeat_penalty=self.repeat_penalty * strictness * restraint**2.5,
            repeat_aversion=self.repeat_aversion * restraint**0.7,
            shape_share=self.shape_share * restraint**0.2,
            penalty=self.penalty * growth**-0.5,
        )
