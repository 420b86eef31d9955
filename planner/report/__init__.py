"""One document of a plan, as text, Markdown, JSON and graphs."""
