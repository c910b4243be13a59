"""Terminal, HTML, Markdown, JUnit and CSV output."""
