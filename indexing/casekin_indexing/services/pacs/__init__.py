"""Calls to the PACS that an administrator has named: queries, pulls and reports."""
