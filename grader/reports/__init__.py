"""Views of a result: the terminal, HTML, Markdown, JUnit, Gradescope and GitHub Actions."""
