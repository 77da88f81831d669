"""The report's page. It has no script and loads nothing."""

from html import escape

from protoseq.display.html_parts import safe

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
body { font: 15px/1.4 sans-serif; color: #222; background: #fff; max-width: 64em; margin: 2em auto;
       padding: 0 1em }
h2 { border-bottom: 1px solid #ccc; margin-top: 1.6em }
details.case { border-bottom: 1px solid #eee; padding: .4em 0 }
summary { cursor: pointer }
.mistake > summary b { color: #D55E00 }
"""


def case_html(summary: str, body: str, is_mistake: bool, is_open: bool) -> str:
    flag, kind = ("<b>Mistake.</b> ", "case mistake") if is_mistake else ("", "case")
    opening = f'<details class="{kind}"{" open" * is_open}>'
    return f"{opening}<summary>{flag}{safe(summary)}</summary>{body}</details>"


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
