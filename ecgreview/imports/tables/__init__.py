"""Tables of references, reads, responses and grades. docs/tables.md describes their columns."""
