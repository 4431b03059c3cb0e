"""One module for each file format. `annotations.ecg.files` is the way in."""
