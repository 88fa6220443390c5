"""Where Casekin keeps things: tables, blobs, model files and the job queue."""
