"""A notebook as text for a prompt. The server's tools share it, so it lives in the domain."""

from memsteward.domain.notebook_text import UNCLOSED, age_in_words, notebook_text

__all__ = ["UNCLOSED", "age_in_words", "notebook_text"]
