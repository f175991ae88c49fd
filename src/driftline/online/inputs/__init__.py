"""What the experts see of a row: standardised features and the recent past."""
