"""What words are, whoever uses them: lexicons, generic terms, and splitting a squashed tag."""
