"""Getting and decoding images, and classifying them in this process or on Triton."""
