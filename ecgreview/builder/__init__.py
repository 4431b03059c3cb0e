"""The lead's pages for designing a study: settings, tasks, fields and vocabularies."""
