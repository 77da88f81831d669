"""Texts and labels that look like markup."""

from tests.support.examples import make

MARKUP = ["<script>alert(1)</script>", "$\\frac{a$", "_<b>&amp;"]


def with_markup(model):
    X, y = [f"{word} costs $5 or $6" for word in MARKUP] * 4, MARKUP * 4
    return make(model, "text", tokenizer=str.split, max_epochs=20).fit(X, y), X, y
