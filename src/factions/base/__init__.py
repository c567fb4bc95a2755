"""What every layer uses: the error, phrases, array helpers, records, and the seam to the layers above."""
