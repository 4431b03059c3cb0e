"""The steps and pages of accounts that write to the audit log, and so cannot be in `annotations.accounts`."""
