"""What the tables are made of: columns that grow, indexes over them, and numbers for keys."""
