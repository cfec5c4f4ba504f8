"""A verdict for its readers: HTML and Markdown for people, and annotations, SARIF and a statement for tools."""
