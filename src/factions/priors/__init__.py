"""What a user knows before a fit: as stated, as read from a file, and as arrays."""
