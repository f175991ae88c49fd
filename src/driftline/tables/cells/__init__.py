"""What a cell holds: numbers, dates, gaps and text."""
