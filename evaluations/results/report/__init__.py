"""The printable study report, and the snapshots that freeze it with its tables."""
