"""What Casekin does: ingest, train, search and evaluate."""
