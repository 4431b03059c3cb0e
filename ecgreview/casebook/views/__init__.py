"""One module for each of the casebook's pages."""
