"""Getting and decoding images."""
