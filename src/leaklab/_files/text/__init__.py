"""Text as oscilloscopes, spreadsheets and people save it."""
