"""One document of a plan, as text, Markdown, HTML, JSON and graphs."""
