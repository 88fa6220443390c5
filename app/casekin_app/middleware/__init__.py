"""What happens around every request: records, limits and keys."""
