"""Compare what the manual says that an example prints with what it does print."""

import re

_NUMBER = r"[-+]?\d+\.\d+"
# Another processor rounds differently, and training carries that into the last digits.
_ABSOLUTE, _RELATIVE = 0.03, 0.03


def is_as_shown(shown, printed):
    """Decimals may differ a little, and white space freely. "..." stands for any text."""
    parts, expected = [], []
    for token in re.findall(rf"{_NUMBER}|\.{{3,}}|\S", shown):
        if re.fullmatch(_NUMBER, token):
            expected.append(float(token))
            parts.append(f"({_NUMBER})")
        else:
            parts.append(".*?" if token == "..." else re.escape(token))
    found = re.fullmatch(r"\s*".join(parts), printed.strip(), re.DOTALL)
    return found is not None and all(
        abs(float(real) - number) <= _ABSOLUTE + _RELATIVE * abs(number)
        for real, number in zip(found.groups(), expected, strict=True)
    )
