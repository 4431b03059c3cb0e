"""ECG signals and pictures: reading, checking, measuring and drawing them. No Django."""
