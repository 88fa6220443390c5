"""What a folder, an archive or a manifest says should be ingested."""
