"""Score tables, dashboards and exports."""
