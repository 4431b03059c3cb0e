"""Every plot. Scores become a `Chart` of plain aggregates, and `drawing` turns that into SVG or PNG."""
