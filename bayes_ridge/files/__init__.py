"""Files, for the command line. All that is guessed about CSV and workbooks is guessed here."""
