"""What rests on ratings by people or a judge: their agreement, preferences, and the two combined."""
