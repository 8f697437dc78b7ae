"""Each user's photos, and the writes that change them."""
