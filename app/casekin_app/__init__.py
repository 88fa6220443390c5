"""How people reach Casekin: the HTTP API, the web page, the PACS doors, the command line."""
