"""From a photo's image to its categories, apart from the stream."""
