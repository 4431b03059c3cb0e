"""What a site's administrator does with accounts."""
