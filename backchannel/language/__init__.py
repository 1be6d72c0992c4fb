"""Words: the one tokenizer, acts to English, and English to acts."""
