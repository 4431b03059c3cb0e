"""What a site's administrator sees of workers, queues and failures."""
