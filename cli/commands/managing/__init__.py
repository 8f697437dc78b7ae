"""Commands that change or mend a store."""
