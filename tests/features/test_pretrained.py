"""Vectors from tables and from each family of Hugging Face model, made tiny here."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from protoseq.features import neighbours, pretrained
from protoseq.features.pretrained import pretrained_vectors, word_source
from protoseq.sequences.tokens.cases import Vocabulary

hf = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def saved(folder, tokenizer, kind, config, seed=0):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = kind(config).eval()
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return model


def word_tokenizer(words):
    vocabulary = {word: n for n, word in enumerate(["<unk>", *words])}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    return hf.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>")


def mean_state(model, pieces, first=0):
    return model(torch.tensor([pieces])).last_hidden_state[0, first:].mean(0).detach().numpy()


@pytest.mark.parametrize("kind", ["T5ForConditionalGeneration", "T5EncoderModel"])
def test_t5_is_read_through_its_encoder_with_or_without_a_decoder(kind, tmp_path):
    config = hf.T5Config(vocab_size=3, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1)
    model = saved(tmp_path, word_tokenizer(["good", "bad"]), getattr(hf, kind), config)
    found = word_source(tmp_path).look_up(["unheard", "bad"], any_case=False)
    assert list(found) == [1]
    assert_allclose(found[1], mean_state(model.encoder, [2]), atol=2e-3)


def test_a_word_is_read_with_its_leading_space_and_endings_are_no_words(tmp_path):
    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(
        ["good good sing ring"] * 9, special_tokens=["<|endoftext|>"], show_progress=False
    )
    backend.save_model(str(tmp_path))
    tokenizer = hf.GPT2Tokenizer.from_pretrained(tmp_path)
    config = hf.GPT2Config(vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1)
    model = saved(tmp_path, tokenizer, hf.GPT2Model, config)
    source, pieces = word_source(tmp_path), tokenizer.get_vocab()
    expected = mean_state(model, [tokenizer.bos_token_id, pieces["\u0120good"]], first=1)
    assert_allclose(source.look_up(["good"], any_case=False)[0], expected, atol=2e-3)
    assert {"good", "ing"} <= pieces.keys()
    assert sorted(source.related(["good"])) == ["good", "ring", "sing"]


def test_a_models_last_words_can_be_related(tmp_path):
    words = ["good", *map(str, range(50_000)), "अच्छा"]
    config = hf.BertConfig(vocab_size=len(words) + 1, **TINY)
    saved(tmp_path, word_tokenizer(words), hf.BertModel, config)
    assert word_source(tmp_path).related(["good"]) == ["good", "अच्छा"]


def test_a_changed_folder_is_read_again(tmp_path):
    tokenizer, config = word_tokenizer(["good"]), hf.BertConfig(vocab_size=2, **TINY)
    for seed in (0, 1):
        model = saved(tmp_path, tokenizer, hf.BertModel, config, seed)
        source = word_source(tmp_path)
        assert_allclose(source.look_up(["good"], False)[0], mean_state(model, [1]), atol=2e-3)
        assert word_source(tmp_path) is source


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("letters", [AMINO_ACIDS, AMINO_ACIDS.lower()])
def test_residues_get_centred_input_vectors_in_either_case(letters, lowercase, tmp_path):
    signs = ["<cls>", "<pad>", "<eos>", "<unk>", "<mask>"]
    (tmp_path / "vocab.txt").write_text("\n".join([*signs, *AMINO_ACIDS]))
    tokenizer = hf.EsmTokenizer(str(tmp_path / "vocab.txt"))
    config = hf.EsmConfig(vocab_size=25, pad_token_id=1, mask_token_id=4, **TINY)
    table = saved(tmp_path, tokenizer, hf.EsmModel, config).get_input_embeddings().weight.detach()
    vocabulary = Vocabulary.fit([letters], "residue", lowercase, None)
    numbers, vectors = pretrained_vectors(tmp_path, vocabulary)
    assert_array_equal(numbers, range(1, 21))
    assert_allclose(vectors, table[5:] - table[5:].mean(0), atol=1e-6)


def test_a_tables_rare_words_are_related_by_nearness(monkeypatch):
    monkeypatch.setattr(pretrained, "_COMMON_WORDS", 10)
    monkeypatch.setattr(neighbours, "_ROWS_PER_BLOCK", 16)
    rows = np.random.default_rng(0).normal(size=(200, 5))
    cosines = rows[:2] @ (rows / np.linalg.norm(rows, axis=1, keepdims=True))[10:].T
    expected = {*range(10), *(10 + np.argsort(-cosines)[:, :20]).flat}
    assert word_source(dict(enumerate(rows))).related([0, 1]) == sorted(expected)


def test_a_table_is_asked_for_words_as_they_are_spelled_and_its_vectors_are_kept():
    table = {"Straße": [1.0, 0.0], "καλός": [0.0, 2.0]}
    vocabulary = Vocabulary.fit(list(table), "word", True, None)
    assert_array_equal(pretrained_vectors(table, vocabulary)[1], list(table.values()))
