"""An app that stands for a change of schema between two releases. TEST_RELEASE says which of them is installed."""
