"""From a chart to its image, without the database. Only `images` may be imported at start-up."""
