"""What a photo shows of a road."""
