"""What the files of a chart say, with no render."""
