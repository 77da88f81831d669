"""The report's page. It has no script and loads nothing: its filters are style rules."""

from dataclasses import dataclass
from html import escape

from protoseq.display.parts.html import safe
from protoseq.display.parts.wording import shorten, visible

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
body { font: 15px/1.4 sans-serif; color: #222; background: #fff; max-width: 64em; margin: 2em auto;
       padding: 0 1em }
h2 { border-bottom: 1px solid #ccc; margin-top: 1.6em }
details.case { border-bottom: 1px solid #eee; padding: .4em 0; counter-increment: shown }
summary { cursor: pointer }
summary b { color: #D55E00 }
select { font: inherit; max-width: 18em; margin-right: 1em }
.filters { position: sticky; top: 0; z-index: 1; background: #fff; padding: .5em 0 }
.cases { counter-reset: shown }
.cases::after { content: "Cases that pass the filters: " counter(shown); display: block;
                margin-top: 1em; color: #555 }
.filters span { display: inline-block; max-width: 100%; margin-bottom: .3em }
dt { font-weight: bold }
/* A case's own headline would repeat the line that opens it. */
.case .protoseq > p:first-child > :is(b, b + br) { display: none }
@media (max-width: 600px) {
  body, .sum td { overflow-wrap: anywhere }
  table { display: block; max-width: 100%; overflow-x: auto; overflow-wrap: normal }
  .filters { position: static }
  .sum tbody { display: block }
  .sum tr:has(> td:first-child > b) { border-top: 1px solid #eee }
  .sum tr { display: grid; grid-template-columns: 1.5em minmax(0, 1fr) auto }
  .sum tr > :nth-child(2) { grid-column: 2 / 4; overflow-x: auto }
  .sum tr > :nth-child(3) { grid-column: 2 }
  .sum td:empty { padding: 0 !important }
}
"""


@dataclass(frozen=True)
class Entry:
    """A case in the list."""

    summary: str
    flags: list[str]
    body: str  # HTML
    choices: dict[str, list[str]]  # for each filter, the choices under which the case is shown


def case_list(entries: list[Entry], filters: dict[str, list[str]], n_open: int) -> str:
    """The entries under a menu for each filter. A choice that would show no case is left out."""
    menus, rules, tags = [], [], {}
    for number, (name, choices) in enumerate(filters.items()):
        used = {choice for entry in entries for choice in entry.choices.get(name, ())}
        options = ['<option value="">all</option>']
        for place, choice in enumerate(own for own in choices if own in used):
            tag = tags[name, choice] = f"f{number}-{place}"
            options.append(f'<option value="{tag}">{escape(visible(shorten(choice)))}</option>')
            rules.append(f'body:has(option[value="{tag}"]:checked) .case:not(.{tag})')
        if used:
            menu = f'<select id="filter{number}">{"".join(options)}</select>'
            menus.append(f'<span><label for="filter{number}">{safe(name)}</label> {menu}</span>')
    cases = []
    for rank, entry in enumerate(entries):
        own = [tags[name, c] for name, choices in entry.choices.items() for c in choices]
        kinds = " ".join(["case", *map(str.lower, entry.flags), *own])
        flags = "".join(f"<b>{flag}.</b> " for flag in entry.flags)
        opening = f'<details class="{kinds}"{" open" * (rank < n_open)}>'
        cases.append(
            f"{opening}<summary>{flags}{safe(entry.summary)}</summary>{entry.body}</details>"
        )
    style = "".join(f"{rule}{{display:none}}\n" for rule in rules)
    listed = "\n".join(cases)
    return (
        f'<style>{style}</style><div class="filters">{" ".join(menus)}</div>\n'
        f'<div class="cases">{listed}</div>'
    )


def page_html(title: str, sections: dict[str, str]) -> str:
    body = "\n".join(f"<h2>{safe(heading)}</h2>\n{html}" for heading, html in sections.items())
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
</head>
<body>
<h1>{safe(title)}</h1>
{body}
</body>
</html>
"""
