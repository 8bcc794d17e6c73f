"""A run as one HTML file, which holds its pictures and clips, and runs no script."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from typing import Any

from dail.evaluation.safety import safety_table
from dail.evaluation.tables import diagnosis_text, forecast_line, success_table, title_line

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em }
pre { background: #f3f4f6; padding: 1em; overflow-x: auto }
pre.prose { white-space: pre-wrap }
figure { display: inline-block; margin: 0 1em 1em 0 }
img, video { max-width: 100% }
</style>
"""


def run_page(
    results: Mapping[str, Any], paths: bytes | None, clips: Mapping[str, bytes], note: str
) -> str:
    """The page of a finished transfer or training.

    Args:
        results: What `results.json` holds.
        paths: A PNG of the expert's intended path and the learner's real one.
        clips: MP4s by their captions; and a `note` on any that is missing.
    """
    diagnosis = results.get("diagnosis", {})
    sections = {
        "Scores": f"<pre>{escape(success_table(results['success'], results['chosen']))}</pre>",
        "Forecast": "forecast" in diagnosis
        and f"<p>{escape(forecast_line(diagnosis['forecast']))}.</p>",
        "Safety": results.get("safety") and f"<pre>{escape(safety_table(results['safety']))}</pre>",
        "Diagnosis": diagnosis and f'<pre class="prose">{escape(diagnosis_text(results))}</pre>',
        "Paths": paths
        and f'<img alt="The intended and the real paths" src="{_uri("image/png", paths)}">',
        "Clips": "".join(
            f'<figure><video controls loop muted src="{_uri("video/mp4", clip)}"></video>'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
            for caption, clip in clips.items()
        )
        + f"<p>{escape(note)}</p>",
    }
    name = escape(results["scenario"])
    lines = [f"<title>{name}</title>", f"<h1>{name}</h1>", f"<p>{escape(title_line(results))}</p>"]
    lines += [f"<h2>{title}</h2>\n{html}" for title, html in sections.items() if html]
    return _HEAD + "\n".join(lines) + "\n</html>\n"


def _uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
