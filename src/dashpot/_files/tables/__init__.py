"""Tables of numbers in text, as people and spreadsheets save them."""
