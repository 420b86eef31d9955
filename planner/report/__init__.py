"""The views of a Plan: text, Markdown, JSON and graphs."""
