"""The site: settings, routes, command line, and whatever spans ground truth and evaluation."""
