"""GitHub and GitLab: what their CI tells us, and the comment that we keep there."""
