"""What is measured: model runs, grades and results."""
