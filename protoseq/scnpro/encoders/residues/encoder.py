"""Fitting small alphabets: propose motifs, choose among them, and train."""

from dataclasses import replace

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.features.pretrained import pretrained_vectors
from protoseq.limits import check_limit
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import CONVOLUTION_PARAMETERS, Encoder, Fitted
from protoseq.scnpro.encoders.residues.alphabet import Alphabet, find_alphabet, with_embeddings
from protoseq.scnpro.encoders.residues.choice import choose
from protoseq.scnpro.encoders.residues.kept import continued
from protoseq.scnpro.encoders.residues.matcher import as_codes
from protoseq.scnpro.encoders.residues.motifs import Sample
from protoseq.scnpro.encoders.residues.search import Candidate, propose
from protoseq.scnpro.encoders.residues.seeds import are_alike_on_both_strands
from protoseq.scnpro.encoders.residues.training import train
from protoseq.scnpro.encoders.residues.tuning import ResidueTuning
from protoseq.sequences.reader import Cases
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.sequences.tokens.spelling import are_letters
from protoseq.training.trainer import Trainer

_SMALL_ALPHABET, _MAX_LETTERS = 64, 2_000
# The filter sizes for a fixed count of prototypes.
_BASE_WIDTHS, _PROTEIN_WIDTHS, _OTHER_WIDTHS = (8, 12, 16), (6, 12, 24), (2, 4, 8)
_LEAST_PER_CLASS = 6
_LEAST_CASES_TO_SEARCH = 40


class ResidueEncoder(Encoder):
    name, reads, has_strands = "residues", (TokenCases,), True
    tuning = ResidueTuning()
    alphabet: Alphabet
    known: list[Candidate]  # the motifs that a warm start keeps
    has_free_widths: bool  # whether each motif is as wide as its columns warrant

    @classmethod
    def suits(cls, cases: Cases) -> bool:
        """Few tokens, each a single character. Events and words do better as phrases."""
        if not isinstance(cases, TokenCases) or len(cases.vocabulary) > _SMALL_ALPHABET:
            return False
        is_spelled = are_letters(cases.vocabulary.tokens)
        return not cases.vocabulary.has_words or (is_spelled and cases.vocabulary.splitter is None)

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        return *CONVOLUTION_PARAMETERS, "latent_dim", "embedding_dim"

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        alphabet, self.known = continued(_alphabet(config, data), self.kept)
        self.alphabet = alphabet
        self.has_free_widths = not config.filter_sizes and not config.has_fixed_count
        if config.reverse_complement and not alphabet.has_strands:
            raise ValueError(
                "reverse_complement=True needs DNA or RNA, but X has other letters too: "
                f"{list(alphabet.letters[:25])}. Use False or 'auto'."
            )
        if config.reverse_complement is None and alphabet.has_strands:
            samples = self._samples(config, data, rng).values()
            config = replace(config, reverse_complement=are_alike_on_both_strands(samples))
        tuning, longest = self.tuning, int(data.lengths.max())
        share = max(tuning.most_in_all // data.n_classes, _LEAST_PER_CLASS)
        config = config.filled(
            filter_sizes=tuple(sorted({min(width, longest) for width in self._widths()})),
            n_prototypes=min(tuning.most_per_class, share),
            batch_size=int(np.clip(len(data.rows) // 8, 32, 128)),
            learning_rate=0.05,
        )
        steps_per_epoch = -(-len(data.rows) // config.batch_size)
        n_steps = tuning.n_steps * (tuning.warm_share if self.kept else 1)
        return config.filled(max_epochs=int(np.clip(n_steps // steps_per_epoch, 2, 8)))

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        tuning, rng = self.tuning, trainer.rng
        length = int(np.median(data.lengths[data.lengths > 0]))
        widths = sorted({min(width, length) for width in tuning.composition_widths})
        widths = widths if self.has_free_widths else list(config.filter_sizes)
        samples = self._samples(config, data, rng)
        candidates = propose(samples, self.known, widths, config, tuning, rng)
        matcher, head = choose(candidates, self.alphabet, data, config, tuning, rng)
        fitted = train(matcher, head, data, config, tuning, trainer)
        used = np.unique(fitted.net.module_.matcher.profile_widths.tolist()).tolist()
        return fitted if config.has_fixed_count else fitted._replace(filter_sizes=tuple(used))

    def _widths(self) -> tuple[int, ...]:
        if self.has_free_widths:
            return tuple(range(self.tuning.narrowest, self.tuning.widest + 1))
        if self.alphabet.is_nucleic:
            return _BASE_WIDTHS
        return _PROTEIN_WIDTHS if self.alphabet.is_protein else _OTHER_WIDTHS

    def _samples(
        self, config: Config, data: TrainingData, rng: np.random.Generator
    ) -> dict[int, Sample]:
        """Some cases of each class, with as many of the other classes for controls."""
        filled = data.rows[data.lengths > 0]
        n_letters = max(self.tuning.letters_to_search / data.n_classes, self.tuning.least_letters)
        size = max(int(n_letters / data.cases.lengths[filled].mean()), _LEAST_CASES_TO_SEARCH)
        samples = {}
        for label, members in data.members.items():
            sides = [
                rng.permutation(own)[:size] for own in (members, np.setdiff1d(filled, members))
            ]
            rows, weights = np.concatenate(sides), [data.targets.weights[own] for own in sides]
            samples[label] = Sample(
                as_codes(Strings.of(data.cases).take(rows), self.alphabet.codes),
                np.arange(len(rows)) < len(sides[0]),
                # Enrichment counts cases, so weights only say which of a side's cases matter more.
                np.concatenate([own / own.mean() for own in weights if len(own)], dtype=float),
                self.alphabet,
                bool(config.reverse_complement),
            )
        return samples


def _alphabet(config: Config, data: TrainingData) -> Alphabet:
    assert isinstance(data.cases, TokenCases)
    vocabulary = data.cases.vocabulary
    check_limit(
        "For encoder='residues', the number of distinct tokens",
        len(vocabulary),
        _MAX_LETTERS,
        "Use encoder='phrases'.",
    )
    alphabet = find_alphabet(data.cases, data.cases.counts(data.rows))
    if config.embeddings is None:
        return alphabet
    return with_embeddings(alphabet, *pretrained_vectors(config.embeddings, vocabulary))
