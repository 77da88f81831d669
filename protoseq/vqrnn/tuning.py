"""The tuned numbers. ``python -m benchmarks.ablate`` measures what changing one costs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PatchTuning:
    """How series become symbols."""

    examples: int = 10_000  # patches to learn from; more cost time
    taps: int = 24  # points of a channel's outline; more see finer shape, and more noise
    outline_size: int = 256  # such points over all channels; bounds the time for many channels
    kernels: int = 128  # more describe texture better, and slow prediction
    shares: tuple[float, ...] = (0.35, 0.1, 1.0)  # of the variance: outline, level and texture
    dims: int = 48  # of a patch's vector; more keep faint differences, and more noise
    patches_per_case: int = 4  # more see shorter shapes, and blur the state more often
    max_symbols: int = 1_024  # more tell patches apart, and make the table wider
    max_step_symbols: int = 32  # the same for a tagger, whose patches are single steps


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """What both solvers have."""

    patches: PatchTuning = PatchTuning()
    # Parts to switch off: the starts "rules" and "scores", "calibration", the "search", or its
    # "merging", "redirecting", "regrouping", "counting", "detecting", "predicting" and "narrowing".
    without: tuple[str, ...] = ()

    # Training.
    learning_rate: float
    steps: int  # of gradient descent for one net
    max_restarts: int = 8  # more find harder languages, and cost time
    patience: int = 3  # nets in a row that may bring nothing
    tokens_to_restart_on: int = 500_000  # over all restarts, so large data gets fewer

    # Judging.
    folds: int = 5  # one is held out from the net; more judge on fewer cases, and cost time
    margin: float = 3.0  # nats by which a net must win on its one fold; guards against luck
    state_charge: float = 2.0  # nats for each state that was fitted to all the labels
    trust: float = 4.0  # cases that a state's own logits count for, beside those that end there
    few_errors: float = 0.01  # the share of wrong labels at which the loop stops

    # The running score.
    bayes_share: float = 0.15  # of naive Bayes in a symbol's logits; helps rare words

    # The search.
    max_states: int = 128  # that rules and the search may grow to; more are harder to read
    slack: float = 50.0  # nats by which naming the symbols may seem not to pay, and yet be tried
    sample_steps: int = 200_000  # that it reads; more find rarer rules, and cost time
    effort: float = 2e8  # steps walked in one search
    table_weights: tuple[float, ...] = (0.3, 1.0)  # of its cost; a low one lets mild edits go first
    growths: int = 6  # patterns in a row that may fail to pay before growth ends
    max_modulus: int = 5  # of a count that growth tries
    language_effort: float = 6e8  # the same for a search that also predicts one class's symbols
    narrowing: float = 1.5  # times the states, which accepting fewer strings may take
    pattern_length: int = 5
    beam: int = 30  # of spread-out patterns; wider finds fainter ones, and costs time


@dataclass(frozen=True, kw_only=True)
class AnnealedTuning(Tuning):
    learning_rate: float = 0.1
    steps: int = 400
    states: int = 24  # for two classes, and twice that for more; more are harder to read
    groups: int = 10  # for each class; more tell words apart, and are harder to read
    turning_words: int = 30  # the commonest, which are tried as halving the score; more cost time
    min_uses: int = 10  # of a symbol whose group the net may learn; fewer memorise
    certainty: float = 4.0  # logits for a start's own groups and edges; more change less
    stickiness: float = 2.0  # logits for staying in a random start; more remember longer
    loners: int = 4  # common symbols with groups of their own in a random start, such as "not"
    rules: int = 100  # more see rarer events, and are harder to read
    rule_prior: float = 3.0  # cases of doubt for each rule; more prefer broad rules


@dataclass(frozen=True, kw_only=True)
class StraightThroughTuning(Tuning):
    learning_rate: float = 0.01
    steps: int = 600
    patience: int = 1
    codes: int = 64
    score_codes_per_class: int = 16  # more round the running score less, and slow the fit
    latent_dim: int = 32
    warm_share: float = 0.6  # of the epochs, before the state is quantised
    fine_tuning_rate: float = 0.25  # of the learning rate, after that
    dropout: float = 0.2
    commitment: float = 0.25  # holds states near their codes; the slides have 1


@dataclass(frozen=True)
class TransducerTuning:
    learning_rate: float = 0.02
    memory_rate: float = 8.0  # its multiple for the transitions, which must move far more
    steps: int = 1_500  # of gradient descent for one net
    codes: tuple[int, int] = (12, 32)  # one for each symbol, within these; more need more data
    lookahead: int = 2  # more see further, and make more states
    table_cells: int = 2_500_000  # contexts times symbols, which a shorter lookahead keeps under
    hidden: int = 96  # units that combine the memory with the symbols ahead
    dropout: float = 0.1
    masking: float = 0.1  # chance of hiding each symbol ahead; teaches what to do without it
    recencies: tuple[float, ...] = (4.0, 0.0)  # logits for a code that names the last symbol
    max_restarts: int = 4
    few_errors: float = 0.02  # the share of wrong chunks at which restarts end
